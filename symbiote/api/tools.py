"""The list of tools."""

from aiohttp import web

from symbiote.api.wire import answer, owner_only, use
from symbiote.config.extras import missing
from symbiote.core.tools import Tool
from symbiote.tools.registry import Toolbox

routes = web.RouteTableDef()


@routes.get("/api/v1/tools")
async def tools(request: web.Request) -> web.Response:
    """Every enabled tool, with its schema."""
    owner_only(request)
    return answer({"tools": [_described(tool) for tool in use(request, Toolbox).all()]})


def _described(tool: Tool) -> dict[str, object]:
    command = tool.traits.needs and missing(tool.traits.needs)
    return vars(tool.spec) | ({"available": False, "install": command} if command else {"available": True})
