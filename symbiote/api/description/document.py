"""Puts the routes, their docstrings and their models together as OpenAPI 3.1."""

import inspect
import re
from collections import Counter
from functools import cache
from importlib.metadata import version

from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from symbiote.api import openai
from symbiote.api.description.answers import SHAPES, STREAMS, Error, Handler
from symbiote.api.description.reading import Json, takes
from symbiote.api.server import OPEN, make_app

FILE = {"type": "string", "contentMediaType": "application/octet-stream"}
FILES = {"type": "object", "properties": {"file": {"type": "array", "items": FILE}}}


@cache
def document() -> Json:
    routes = [route for route in make_app({}).router.routes() if route.method not in ("HEAD", "OPTIONS")]
    paths: dict[str, Json] = {}
    schemas, used = _Schemas(), Counter[str]()
    for route in routes:
        assert route.resource
        path, handler = route.resource.canonical, route.handler
        group = handler.__module__.rpartition(".")[2]
        name = f"{group}_{handler.__name__.strip('_')}"
        used[name] += 1  # A handler may have several paths.
        named = {"operationId": name if used[name] == 1 else f"{name}_{used[name]}", "tags": [group]}
        paths.setdefault(path, {})[route.method.lower()] = named | _operation(path, handler, schemas)
    return {
        "openapi": "3.1.0",
        "info": {"title": "Symbiote", "version": version("symbiote")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {"securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}, "schemas": schemas.fill()},
    }


class _Schemas:
    """References are filled in last and together, so that two models of one name get different ones."""

    def __init__(self) -> None:
        self._references: dict[type[BaseModel], Json] = {}

    def refer(self, model: type[BaseModel]) -> Json:
        return self._references.setdefault(model, {})

    def fill(self) -> Json:
        references, whole = models_json_schema(
            [(model, "validation") for model in self._references], ref_template="#/components/schemas/{model}"
        )
        for model, reference in self._references.items():
            reference.update(references[model, "validation"])
        return dict(whole["$defs"])


def _operation(path: str, handler: Handler, schemas: _Schemas) -> Json:
    taken = takes(handler)
    summary, _, more = (inspect.getdoc(handler) or "").partition("\n\n")
    in_path = [
        {"name": name, "in": "path", "required": True, "schema": {"type": "string"}}
        for name in re.findall(r"{(\w+)}", path)
    ]
    in_query = [{"name": name, "in": "query", "schema": schema} for name, schema in taken.query.items()]
    bodies: Json = {"application/octet-stream": {"schema": FILE}} if taken.raw_body else {}
    if taken.body:
        bodies = {"application/json": {"schema": schemas.refer(taken.body)}}
        if taken.form:
            bodies["multipart/form-data"] = {"schema": {"allOf": [schemas.refer(taken.body), FILES]}}
    optional = {
        "description": more,
        "parameters": in_path + in_query,
        "requestBody": bodies and {"content": bodies},
        "x-owner-only": taken.owner_only,
    }
    return {
        "summary": " ".join(summary.split()),
        **{key: value for key, value in optional.items() if value},
        **({"security": []} if handler in OPEN else {}),
        "responses": _responses(handler, schemas),
    }


def _responses(handler: Handler, schemas: _Schemas) -> Json:
    def json(description: str, model: type[BaseModel]) -> Json:
        return {"description": description, "content": {"application/json": {"schema": schemas.refer(model)}}}

    responses = {str(code): json("Success.", model) for code, model in SHAPES.get(handler, {}).items()}
    if handler in STREAMS:
        content = responses.setdefault("200", {"description": "Success."}).setdefault("content", {})
        content["text/event-stream"] = {"schema": {"type": "string"}}
    error = json("An error.", Error)
    if handler.__module__ == openai.__name__:
        error = {"description": "An error, in OpenAI's form."}
        responses.get("200", {}).get("content", {})["application/json"] = {"schema": {"type": "object"}}
    return (responses or {"2XX": {"description": "Success."}}) | {"default": error}
