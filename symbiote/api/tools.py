"""The list of tools."""

from aiohttp import web

from symbiote.api.wire import answer, owner_only, use
from symbiote.tools.registry import Toolbox

routes = web.RouteTableDef()


@routes.get("/api/v1/tools")
async def tools(request: web.Request) -> web.Response:
    """Every enabled tool, with its schema."""
    owner_only(request)
    return answer({"tools": [vars(tool.spec) | {"available": True} for tool in use(request, Toolbox).all()]})
