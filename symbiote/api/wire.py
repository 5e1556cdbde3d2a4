"""What every route shares: who is calling, JSON in and out, and server-sent events."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Annotated, Any, Generic, TypeVar

from aiohttp import web
from typing_extensions import TypedDict

from symbiote.api.camel import dumps
from symbiote.core.errors import Forbidden
from symbiote.core.people import Person

T = TypeVar("T")

SERVICES: web.AppKey[Mapping[type, Any]] = web.AppKey("services")
CALLER = web.RequestKey("caller", Person)
ONLY_AGENT = web.RequestKey("only_agent", str)
"""Set if the caller's token is limited to one agent."""
Events = Annotated[web.StreamResponse, "text/event-stream"]


class Error(TypedDict):
    error: str


class Ok(TypedDict):
    ok: bool


OK = Ok(ok=True)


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


class Json(web.Response, Generic[T]):
    """A JSON answer that needs a status or a header of its own."""

    def __init__(self, value: T, status: int = 200) -> None:
        super().__init__(text=dumps(value), status=status, content_type="application/json")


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
