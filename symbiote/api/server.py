"""Puts the routes behind the guard, and turns errors into JSON."""

import logging
from collections.abc import Mapping
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from symbiote.api import (
    approvals,
    ask,
    chat,
    connections,
    events,
    facts,
    files,
    graph,
    heartbeat,
    hooks,
    imports,
    linking,
    mail_rules,
    mcp,
    memory,
    notices,
    openai,
    openapi,
    origins,
    page,
    people,
    persona,
    rooms,
    sent_files,
    sessions,
    settings,
    setup,
    status,
    tasks,
    tools,
    turns,
    undo,
    usage,
)
from symbiote.api.guard import Guard, TooOften, Unauthorized
from symbiote.api.markup import MARKUP, Markup
from symbiote.api.openai_wire import shaped_errors
from symbiote.api.parsing import LARGEST_BODY
from symbiote.api.routing import ROUTES
from symbiote.api.slow_readers import drop_slow_readers
from symbiote.api.wire import CALLER, ONLY_AGENT, SERVICES, Json, use
from symbiote.config.load import Config
from symbiote.core import errors
from symbiote.core.errors import Stopping
from symbiote.core.models import ProviderError
from symbiote.storage.postgres.errors import Away, Deposed

log = logging.getLogger(__name__)

RESOURCES = (
    ask,
    openapi,
    events,
    notices,
    files,
    sent_files,
    persona,
    setup,
    settings,
    connections,
    approvals,
    people,
    chat,
    openai,
    sessions,
    facts,  # before memory, whose record ids may hold a slash
    imports,
    memory,
    graph,
    tasks,
    hooks,
    heartbeat,
    mail_rules,
    rooms,
    status,
    tools,
    usage,
    linking,
    mcp,
    turns,
    undo,
    page,
)
ALL_ROUTES = tuple(route for resource in RESOURCES for route in resource.routes)
STATUS = {
    Unauthorized: 401,
    errors.Forbidden: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.TooLarge: 413,
    errors.Busy: 429,
    ProviderError: 502,
    Stopping: 503,
    Away: 503,
    Deposed: 503,
    errors.StorageError: 507,
}
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; "
    "object-src 'none'; frame-ancestors 'none'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def make_app(services: Mapping[type, Any]) -> web.Application:
    app = web.Application(middlewares=[shaped_errors, _front], client_max_size=LARGEST_BODY)
    app[SERVICES] = services
    app[MARKUP] = Markup()
    app.on_cleanup.append(app[MARKUP].close)
    drop_slow_readers(app)
    app.on_response_prepare.extend([_add_headers, origins.allow])
    app[ROUTES] = {route.serve: route for route in ALL_ROUTES}
    app.add_routes(web.route(route.method, route.path, route.serve) for route in ALL_ROUTES)
    return app


@web.middleware
async def _front(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        guard = use(request, Guard)
        guard.check_place(request)
        if origins.is_preflight(request):
            return origins.preflight(request)
        route = request.app[ROUTES].get(request.match_info.handler)
        who = route.who if route else "token"  # Only a caller with a token learns that a path is unknown.
        if who == "anyone":
            return await handler(request)
        async with guard.visit(request, is_stream=bool(route and route.long_lived)) as person:
            request[CALLER] = person
            if ONLY_AGENT in request and who != "agent token":
                raise errors.Forbidden(f"This token is only for talking to the agent {request[ONLY_AGENT]}.")
            return await handler(request)
    except errors.SymbioteError as error:
        code = next((code for kind, code in STATUS.items() if isinstance(error, kind)), 400)
        response = Json({"error": use(request, Config).redact(str(error))}, code)
        if isinstance(error, TooOften):
            response.headers["Retry-After"] = str(error.retry_after)
        return response
    except web.HTTPRequestEntityTooLarge:
        return Json({"error": f"The body is larger than the limit of {LARGEST_BODY // 2**20} MB."}, 413)
    except web.RequestPayloadError as error:
        return Json({"error": f"The body cannot be read: {error}"}, 400)
    except web.HTTPError as error:
        return Json({"error": f"{error.reason}: {request.method} {request.path}"}, error.status)
    except ConnectionError:
        raise
    except Exception:
        log.exception("%s %s failed.", request.method, request.path)
        return Json({"error": "Something went wrong inside Symbiote. Its log has the details."}, 500)


async def _add_headers(request: web.Request, response: web.StreamResponse) -> None:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
