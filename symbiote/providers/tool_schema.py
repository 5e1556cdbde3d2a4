"""Tool schemas, reduced to the part of JSON Schema that a service takes."""

import json
import logging
import re
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from symbiote.core.models import ToolSpec
from symbiote.providers.profile import Profile
from symbiote.providers.wire import Json, encode

log = logging.getLogger(__name__)
NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")
MOST_NODES = 5000
TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
NUMBERS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
COUNTS = ("minLength", "maxLength", "minItems", "maxItems")
# Keywords that hold no schema, with the Python types of their valid values. Any other is left out.
PLAIN: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("description", "format", "pattern"), (str,)),
    **dict.fromkeys(NUMBERS, (int, float)),
    **dict.fromkeys(COUNTS, (int,)),
    "type": (str, list),
    "enum": (list,),
    "default": (str, int, float, bool, list, dict),
}


def safe_name(name: str) -> str:
    """A name that a model garbled, in a form that services take in the history."""
    return name if NAME.fullmatch(name) else ("_" + re.sub(r"[^A-Za-z0-9_-]", "_", name))[:64]


def portable(schema: Json, drop: frozenset[str] = frozenset()) -> Json:
    """A plain object schema with its references written out. Raises ValueError if there can be none."""
    top = _Reducer(schema, drop).reduce(schema, ())
    for option in top.pop("anyOf", ()):  # services want the top level to be one object
        top["properties"] = option.get("properties", {}) | top.get("properties", {})
    if "object" not in _listed(top.get("type", "object")):
        raise ValueError("its parameters are not an object")
    top.pop("enum", None)
    top |= {"type": "object", "properties": top.get("properties", {})}
    json.dumps(top, allow_nan=False)
    return top


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


class _Reducer:
    def __init__(self, root: Json, drop: frozenset[str]) -> None:
        self._root, self._drop, self._nodes = root, drop, 0

    def reduce(self, node: Any, within: tuple[str, ...]) -> Json:
        self._nodes += 1
        if self._nodes > MOST_NODES:
            raise ValueError("its schema is too large")
        if not isinstance(node, dict):
            return {}
        out = {key: value for key, value in node.items() if type(value) in PLAIN.get(key, ())}
        if unknown := [kind for kind in _listed(out.get("type", [])) if kind not in TYPES]:
            raise ValueError(f"{unknown[0]!r} is not a type")
        if "const" in node:
            out["enum"] = [node["const"]]
        if "properties" in node:
            out["properties"] = {name: self.reduce(each, within) for name, each in node["properties"].items()}
        if "items" in node or "array" in _listed(out.get("type")):
            out["items"] = self.reduce(node.get("items"), within)
        if (more := node.get("additionalProperties")) is not None:
            out["additionalProperties"] = more if isinstance(more, bool) else self.reduce(more, within)
        if options := node.get("anyOf") or node.get("oneOf"):
            out["anyOf"] = [self.reduce(each, within) for each in options]
        required = node["required"] if isinstance(node.get("required"), list) else []
        bases = [self.reduce(each, within) for each in node.get("allOf", ())]
        for base in [*bases, self._follow(node["$ref"], within)] if "$ref" in node else bases:
            required = required + base.pop("required", [])
            properties = base.get("properties", {}) | out.get("properties", {})
            out = base | out | ({"properties": properties} if properties else {})
        if required := [name for name in dict.fromkeys(required) if name in out.get("properties", ())]:
            out["required"] = required
        return {key: value for key, value in out.items() if key not in self._drop}

    def _follow(self, reference: str, within: tuple[str, ...]) -> Json:
        if reference in within:
            return {"type": "object"}  # a structure that holds itself is written out once
        if reference != "#" and not reference.startswith("#/"):
            raise ValueError(f"it refers to {reference}, outside its schema")
        target: Any = self._root
        for step in reference.split("/")[1:]:
            target = target[int(step) if isinstance(target, list) else step.replace("~1", "/").replace("~0", "~")]
        return self.reduce(target, (*within, reference))


class Tools:
    """Each tool's JSON, rendered once. One that cannot be rendered is left out, so that it spoils no request."""

    def __init__(self, label: str, profile: Profile, render: Callable[[ToolSpec, Json], Json]) -> None:
        self._label, self._profile, self._render = label, profile, render
        self._known: dict[int, bytes] = {}
        self._reported: set[str] = set()

    def __call__(self, tools: Iterable[ToolSpec]) -> list[bytes]:
        known = self._known
        usable = {tool.name: data for tool in tools if (data := known.get(id(tool)) or self._add(tool))}
        if (most := self._profile.max_tools) and len(usable) > most:
            for name in list(usable)[most:]:
                self._report(name, f"the service takes {most} tools at most")
        return list(usable.values())[:most]

    def _add(self, tool: ToolSpec) -> bytes:
        if id(tool) not in self._known:
            try:
                if not NAME.fullmatch(tool.name):
                    raise ValueError("its name is not valid there")
                data = encode(self._render(tool, portable(tool.parameters, self._profile.drop_keywords)))
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
                data = b""
                self._report(tool.name, str(error) if isinstance(error, ValueError) else f"bad schema ({error!r})")
            self._known[id(tool)] = data
            weakref.finalize(tool, self._known.pop, id(tool), None)
        return self._known[id(tool)]

    def _report(self, name: str, cause: str) -> None:
        if name not in self._reported:
            self._reported.add(name)
            log.warning("The tool %s is not offered to %s: %s.", name, self._label, cause)
