"""Whether the daemon is up, and how it is doing."""

from aiohttp import web
from typing_extensions import TypedDict

from symbiote.agent.runtime.status import Status, StatusMonitor
from symbiote.api.routing import Routes
from symbiote.api.wire import use
from symbiote.config.load import Config
from symbiote.storage import open_database
from symbiote.storage.postgres.errors import Away

routes = Routes()


class Health(TypedDict):
    status: str


@routes.get("/api/v1/health", who="anyone")
async def health(request: web.Request) -> Health:
    """200 while messages are accepted, and 503 while the database is away. Needs no token."""
    database = open_database(use(request, Config))
    if database and database.status().problem:
        raise Away("Symbiote cannot write to its database, so it takes no messages.")
    return {"status": "ok"}


@routes.get("/api/v1/status")
async def status(request: web.Request) -> Status:
    """The state of channels, providers and the queue, and what needs the owner's attention."""
    return use(request, StatusMonitor).status()
