"""The API's description of itself."""

import asyncio

from aiohttp import web

from symbiote.api.wire import answer

routes = web.RouteTableDef()


@routes.get("/openapi.json")
@routes.get("/api/v1/openapi.json")
async def openapi(request: web.Request) -> web.Response:
    """Every route, as an OpenAPI 3.1 document."""
    return answer(await asyncio.to_thread(_build))


def _build() -> object:
    from symbiote.api.description.document import document

    return document()
