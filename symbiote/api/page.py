"""The web page's files, and signing a browser in."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from symbiote.agent.runtime.agent import Agent
from symbiote.agent.session.session_ids import main_id
from symbiote.api.guard import Guard, Unauthorized
from symbiote.api.parsing import Query
from symbiote.api.routing import Routes
from symbiote.api.wire import OK, ONLY_AGENT, Json, Ok, caller, use
from symbiote.config.load import Config
from symbiote.config.section import Section
from symbiote.core.errors import NotFound
from symbiote.core.people import Role
from symbiote.providers.chain import Chain

routes = Routes()

_PACKAGE = Path(__file__).resolve().parents[1]
WEB = _PACKAGE / "web" if (_PACKAGE / "web").is_dir() else _PACKAGE.parent / "web"  # a wheel, or a checkout
TYPES = {
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".svg": "image/svg+xml; charset=utf-8",
    ".png": "image/png",
    ".webmanifest": "application/manifest+json",
}


class Login(Section):
    token: str
    replace: bool = Field(default=True, description="If false, somebody else's sign-in stays, and `ok` is false.")


class PageQuery(Query):
    token: str | None = None


class Me(TypedDict):
    agent: str
    user: str
    role: Role
    audience: str
    mainSession: str
    timezone: str
    timezoneIsSet: bool
    publicUrl: str | None
    needsSetup: bool


@routes.get("/", who="anyone")
async def index(
    request: web.Request, query: PageQuery
) -> Annotated[web.FileResponse, "text/html"] | Annotated[web.Response, 303]:
    """The page. With `token`, signs the browser in and takes the token out of the address."""
    if query.token is None:
        return _file("index.html")
    holder = use(request, Guard).holder(query.token)
    if holder and not holder.is_owner and "text/html" in request.headers.get("Accept", ""):
        # A link from another site comes without the cookie, so only the page can learn who would be signed out.
        return _file("index.html", cache="no-store")
    response = web.Response(status=303, headers={"Location": "/"})
    with suppress(Unauthorized):  # The page then asks for a token.
        use(request, Guard).sign_in(request, response, query.token)
    return response


@routes.get(r"/static/{name:[\w/-]+\.\w+}", who="anyone")
async def static(request: web.Request) -> Annotated[web.FileResponse, "*/*"]:
    """One of the page's files."""
    return _file(request.match_info["name"])


@routes.get("/service-worker.js", who="anyone")
async def service_worker(request: web.Request) -> Annotated[web.FileResponse, "text/javascript"]:
    """The script that shows pushed notices. It lies at the root, since it serves only what is below it."""
    return _file("service-worker.js")


@routes.post("/api/v1/login", who="anyone")
async def login(request: web.Request, body: Login) -> Json[Ok]:
    """Turn a token into a cookie that scripts cannot read."""
    guard, token = use(request, Guard), body.token.strip()
    if not body.replace and guard.displaced_by(request, token):
        return Json(Ok(ok=False))
    response = Json(OK)
    guard.sign_in(request, response, token)
    return response


@routes.post("/api/v1/logout", who="anyone")
async def logout(request: web.Request) -> Json[Ok]:
    """Remove the cookie, and end this browser's streams and pushes."""
    response = Json(OK)
    use(request, Guard).sign_out(request, response)
    return response


@routes.get("/api/v1/me", who="agent token")
async def me(request: web.Request) -> Me:
    """Who the caller is, their main chat, and whether the owner has yet to choose a model."""
    person, settings = caller(request), use(request, Config).settings
    return {
        "agent": settings.name,
        "user": person.name,
        "role": person.role,
        "audience": person.audience,
        "mainSession": main_id(use(request, Agent).sessions, person, request.get(ONLY_AGENT, "")),
        "timezone": str(settings.zone),
        "timezoneIsSet": bool(settings.timezone),
        "publicUrl": settings.public_url,
        "needsSetup": person.is_owner and not await use(request, Chain).find(),
    }


def _file(name: str, cache: str = "no-cache") -> web.FileResponse:
    path = (WEB / name).resolve()
    if not (path.is_relative_to(WEB) and path.suffix in TYPES and path.is_file()):
        raise NotFound(f"The page has no file {name}.")
    return web.FileResponse(path, headers={"Content-Type": TYPES[path.suffix], "Cache-Control": cache})
