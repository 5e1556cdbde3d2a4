"""What every route shares: who is calling, JSON in and out, and server-sent events."""

import dataclasses
import json
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, TypeVar

from aiohttp import web
from pydantic import BaseModel
from pydantic.alias_generators import to_camel

from symbiote.config.section import S, validate
from symbiote.core.errors import Forbidden, Invalid
from symbiote.core.people import Person

T = TypeVar("T")

SERVICES: web.AppKey[Mapping[type, Any]] = web.AppKey("services")
CALLER = web.RequestKey("caller", Person)
ONLY_AGENT = web.RequestKey("only_agent", str)
"""Set if the caller's token is limited to one agent."""
LARGEST_BODY = 2 * 1024 * 1024


def use(request: web.Request, kind: type[T]) -> T:
    service: T = request.app[SERVICES][kind]
    return service


def caller(request: web.Request) -> Person:
    return request[CALLER]


def within_token(request: web.Request, agent: str) -> bool:
    return ONLY_AGENT not in request or request[ONLY_AGENT] == agent


def owner_only(request: web.Request) -> Person:
    if not caller(request).is_owner:
        raise Forbidden("Only the owner may do this.")
    return caller(request)


async def body(request: web.Request, kind: type[S]) -> S:
    try:
        value = json.loads((await request.read()).decode("utf-8-sig") or "{}")
    except ValueError as error:
        raise Invalid(f"The body is not JSON in UTF-8: {error}") from None
    except RecursionError:
        raise Invalid("The body is nested too deeply.") from None
    if not isinstance(value, dict):
        raise Invalid("The body must be a JSON object.")
    return validate(kind, value)


def whole_number(value: str, name: str, least: int = 0, most: int = 2**53) -> int:
    if not (value.isascii() and value.isdigit() and len(value) < 17 and least <= int(value) <= most):
        raise Invalid(f"{name} must be a whole number from {least}" + (f" to {most}." if most < 2**53 else "."))
    return int(value)


def choice(request: web.Request, name: str, choices: Sequence[str]) -> Any:
    value = request.query.get(name) or None
    if value and value not in choices:
        raise Invalid(f"{name} must be one of {', '.join(choices)}.")
    return value


def flag(request: web.Request, name: str) -> bool:
    return bool(choice(request, name, ("true", "false")) == "true")


def dumps(value: object) -> str:
    """JSON, with the fields of dataclasses in camelCase."""
    return json.dumps(value, default=camel_fields)


def answer(value: object, status: int = 200) -> web.Response:
    return web.Response(text=dumps(value), status=status, content_type="application/json")


class EventStream:
    def __init__(self) -> None:
        headers = {"Content-Type": "text/event-stream", "Cache-Control": "no-store", "X-Accel-Buffering": "no"}
        self.response = web.StreamResponse(headers=headers)

    @asynccontextmanager
    async def open(self, request: web.Request) -> AsyncIterator[None]:
        """A client that hangs up ends the block quietly."""
        with suppress(ConnectionError):
            await self.response.prepare(request)
            yield

    async def send(self, name: str, data: object, event_id: int | None = None) -> None:
        head = "" if event_id is None else f"id: {event_id}\n"
        await self.response.write(f"{head}event: {name}\ndata: {dumps(data)}\n\n".encode())


def camel_fields(value: object) -> dict[str, Any]:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if not dataclasses.is_dataclass(value):
        raise TypeError(f"{type(value).__name__} has no JSON form")
    return {to_camel(field.name): getattr(value, field.name) for field in dataclasses.fields(value)}
