"""What a route takes, read from its handler's source, so that there is no second list to keep in step."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, get_args

from pydantic import BaseModel

Json = dict[str, Any]
CONDITIONAL = (ast.If, ast.IfExp, ast.BoolOp, ast.Match)


@dataclass
class Takes:
    query: dict[str, Json] = field(default_factory=dict)
    """Each parameter's schema."""
    body: type[BaseModel] | None = None
    form: bool = False
    raw_body: bool = False
    owner_only: bool = False


def takes(handler: Callable[..., Any]) -> Takes:
    found = Takes()
    _read(handler, found, True, set())
    return found


def _read(function: Callable[..., Any], found: Takes, always: bool, seen: set[object]) -> None:
    """It follows the request into the API's other functions."""
    seen.add(function)
    names = function.__globals__
    for node, certain in _walk(ast.parse(textwrap.dedent(inspect.getsource(function))), always):
        if name := _query_name(node):
            found.query.setdefault(name, {"type": "string"})
        match node:
            case ast.Attribute(ast.Name("request"), "content"):
                found.raw_body = True
            case ast.Call(ast.Name("owner_only")):
                found.owner_only |= certain
            case ast.Call(ast.Name("read_form")):
                found.form = True
            case ast.Call(ast.Name("body" | "validate"), [ast.Name("request"), ast.Name(kind)]) if kind in names:
                found.body = names[kind]
            case ast.Call(ast.Name("flag"), [_, ast.Constant(str(name))]):
                found.query[name] = {"type": "boolean"}
            case ast.Call(ast.Name("choice"), [_, ast.Constant(str(name)), choices]):
                found.query[name] = {"type": "string", "enum": list(_value(choices, names))}
            case ast.Call(ast.Name("whole_number"), [_, ast.Constant(str(name)), *bounds]):
                limits = zip(("minimum", "maximum"), (_value(each, names) for each in bounds), strict=False)
                found.query[name] = {"type": "integer", "minimum": 0, **dict(limits)}
            case ast.Call(ast.Name(called), arguments) if "request" in map(ast.unparse, arguments):
                other = names.get(called)
                if inspect.isfunction(other) and other not in seen and other.__module__.startswith("symbiote.api."):
                    _read(other, found, certain, seen)


def _walk(node: ast.AST, certain: bool) -> Iterator[tuple[ast.AST, bool]]:
    """Each node, and whether it runs on every request."""
    yield node, certain
    for child in ast.iter_child_nodes(node):
        yield from _walk(child, certain and not isinstance(node, CONDITIONAL))


def _query_name(node: ast.AST) -> str:
    match node:
        case ast.Call(ast.Attribute(ast.Attribute(_, "query"), "get"), [ast.Constant(str(name)), *_]) | ast.Subscript(
            ast.Attribute(_, "query"), ast.Constant(str(name))
        ):
            return name
    return ""


def _value(node: ast.expr, names: Mapping[str, Any]) -> Any:
    match node:
        case ast.Name(name):
            return names[name]
        case ast.Call(ast.Name("get_args"), [literal]):
            return get_args(_value(literal, names))
    return ast.literal_eval(node)
