"""Pages on the sites that the owner lists in webOrigins."""

from aiohttp import web

from symbiote.api.wire import use
from symbiote.config.load import Config
from symbiote.core.errors import Forbidden

PREFLIGHT = {
    "Access-Control-Allow-Methods": "GET, POST, PUT, DELETE",
    "Access-Control-Allow-Headers": "Authorization, Content-Type, Idempotency-Key, Last-Event-ID",
    "Access-Control-Max-Age": "600",
}


def listed(request: web.Request) -> bool:
    """Whether it comes from such a page. The console stays the console, even if its own address is listed."""
    origin = request.headers.get("Origin")
    if origin is None or origin.partition("://")[2] == request.host:
        return False
    return origin in use(request, Config).settings.web_origins


def is_preflight(request: web.Request) -> bool:
    return request.method == "OPTIONS" and "Access-Control-Request-Method" in request.headers


def preflight(request: web.Request) -> web.Response:
    if not listed(request):
        raise Forbidden(f"Pages of {request.headers.get('Origin')!r} may not call this daemon. List it in webOrigins.")
    return web.Response(status=204, headers=PREFLIGHT)


async def allow(request: web.Request, response: web.StreamResponse) -> None:
    """Credentials are never allowed, so a browser hands such a page nothing that a cookie fetched."""
    response.headers.add("Vary", "Origin")
    if listed(request):
        response.headers["Access-Control-Allow-Origin"] = request.headers["Origin"]
