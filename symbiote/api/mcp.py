"""Logging in to a hosted MCP server from the console."""

import asyncio
import secrets
from typing import TYPE_CHECKING, Annotated

from aiohttp import web
from typing_extensions import TypedDict

from symbiote.api.routing import Routes
from symbiote.api.wire import Json, use
from symbiote.config.load import Config
from symbiote.config.section import Section
from symbiote.core.errors import Invalid, NotFound
from symbiote.core.text import shorten
from symbiote.mcp.client import Server, Servers, load_sdk

if TYPE_CHECKING:
    from symbiote.mcp.oauth import Login

routes = Routes()
CALLBACK = "/api/v1/mcp/callback"
COOKIE = "symbiote-mcp-login"


class ServerName(Section):
    name: str


class LoginPage(TypedDict):
    url: str


class Reconnecting(TypedDict):
    name: str


@routes.post("/api/v1/mcp/login")
async def login(request: web.Request, body: ServerName) -> Annotated[Json[LoginPage], 200]:
    """Begin a login to an MCP server. Open the answer's address in the browser that asked."""
    server = _server(request, body.name)
    flow, session = await _login(request, server), secrets.token_urlsafe(32)
    origin = request.headers.get("Origin") or str(request.url.origin())
    last = "client" if flow.settings.client_id else "{issuer_hash}"
    page = await flow.start(f"{origin}{CALLBACK}/{last}", session)
    server.login_session = session
    response = Json(LoginPage(url=page.url))
    # The sign-in cookie is Strict, so it does not come along when another site sends the browser back.
    response.set_cookie(COOKIE, session, path=CALLBACK, max_age=1800, httponly=True, samesite="Lax")
    return response


@routes.get(CALLBACK + "/{issuer}", who="anyone")
async def callback(request: web.Request) -> Annotated[web.Response, "text/plain"]:
    """Where an authorization server sends the browser back. It finishes only a login that this browser began."""
    session = request.cookies.get(COOKIE, "").encode("utf-8", "replace")
    for server in use(request, Servers).values():
        if server.login_session and secrets.compare_digest(session, server.login_session.encode()):
            try:
                await (await _login(request, server)).finish(str(request.url), server.login_session)
            except Invalid as error:
                return web.Response(status=400, text=use(request, Config).redact(str(error)))
            server.login_session = ""
            server.reconnect()
            return web.Response(status=303, headers={"Location": "/#/settings"})
    return web.Response(status=400, text="This browser has no login under way. Begin again in Settings.")


@routes.post("/api/v1/mcp/reconnect")
async def reconnect(request: web.Request, body: ServerName) -> Reconnecting:
    """Connect to an MCP server anew, as after a login in a terminal."""
    _server(request, body.name).reconnect()
    return {"name": body.name}


def _server(request: web.Request, name: str) -> Server:
    if not (server := use(request, Servers).get(name)):
        raise NotFound(f'The daemon has no MCP server "{shorten(name, 60)}".')
    return server


async def _login(request: web.Request, server: Server) -> "Login":
    await asyncio.to_thread(load_sdk)
    from symbiote.mcp.oauth import Login

    return Login(server.name, server.entry, use(request, Config))
