"""An MCP server on the SDK, over streamable HTTP."""

import sys

from mcp.server import MCPServer
from mcp.server.mcpserver import Context

server = MCPServer("remote")


@server.tool()
def whoami(ctx: Context) -> str:
    """Tell which key came with the request."""
    return f"key {ctx.request_context.request.headers['authorization'].split()[1]}"


@server.tool()
async def grow(ctx: Context) -> str:
    """Add a tool."""
    server.add_tool(lambda: "new", name="grown")
    await ctx.notify_tools_changed()
    return "grew"


server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
