"""Whether the daemon is up, and how it is doing."""

from aiohttp import web
from typing_extensions import TypedDict

from symbiote.agent.runtime.status import Status, StatusMonitor
from symbiote.api.routing import Routes
from symbiote.api.wire import use
from symbiote.storage.interface import Storage
from symbiote.storage.postgres.errors import Away
from symbiote.storage.postgres.storage import PostgresStorage

routes = Routes()


class Health(TypedDict):
    status: str


@routes.get("/api/v1/health", who="anyone")
async def health(request: web.Request) -> Health:
    """200 while messages are accepted, and 503 while the database is away. Needs no token."""
    storage = use(request, Storage)
    if isinstance(storage, PostgresStorage) and storage.status().problem:
        raise Away("Symbiote cannot write to its database, so it takes no messages.")
    return {"status": "ok"}


@routes.get("/api/v1/status")
async def status(request: web.Request) -> Status:
    """The state of channels, providers and the queue, and what needs the owner's attention."""
    return use(request, StatusMonitor).status()
