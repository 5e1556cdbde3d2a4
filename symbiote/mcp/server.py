"""Symbiote as an MCP server. Its caller may have read a hostile repository, so all that it writes is untrusted."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from typing import Annotated, Any, Protocol

from anyio import to_thread
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from symbiote.core.errors import SymbioteError
from symbiote.core.taint import fenced, inert
from symbiote.core.text import shorten

INSTRUCTIONS = "Symbiote is the user's personal agent. Its memory holds their chats, notes and decisions."
SPEAKER = "MCP client"
LONGEST_RESULT = 1500


class Daemon(Protocol):
    """The running daemon's API, with paths under /api/v1/."""

    def get(self, path: str, **query: str | int) -> Any: ...

    def post(self, path: str, body: object = None) -> Any: ...


def make_server(connect: Callable[[], Daemon]) -> MCPServer:
    """It connects for each call, so the daemon may start, stop and move while the server runs."""
    server = MCPServer("symbiote", instructions=INSTRUCTIONS, version=version("symbiote"), log_level="WARNING")
    tool = partial(server.tool, structured_output=False)

    async def call(request: Callable[[Daemon], Any]) -> Any:
        with _as_tool_error():
            return await to_thread.run_sync(lambda: request(connect()), abandon_on_cancel=True)

    @tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))
    async def memory_search(
        query: Annotated[str, Field(min_length=1, max_length=500)], k: Annotated[int, Field(ge=1, le=50)] = 8
    ) -> str:
        """Search the user's past chats and notes. The best `k` come first."""
        found = await call(lambda daemon: daemon.get("memory/search", q=query, k=k))
        return "\n".join(map(_line, found["results"])) or "Nothing found."

    @tool(annotations=ToolAnnotations(destructive_hint=False, idempotent_hint=True, open_world_hint=False))
    async def remember(text: Annotated[str, Field(min_length=1, max_length=8000)]) -> str:
        """Keep a fact in the user's long-term memory. Write it so that it makes sense alone, and name the project."""
        kept = await call(lambda daemon: daemon.post("memory", {"text": text, "speaker": SPEAKER, "untrusted": True}))
        return f"{'Remembered' if kept['added'] else 'Known already'}, as {kept['id']}."

    @tool()
    async def ask(question: Annotated[str, Field(min_length=1, max_length=100_000)]) -> str:
        """Ask the user's agent, which has their memory and its own tools. Each question stands alone."""
        reply = await call(lambda daemon: daemon.post("ask", {"text": question}))
        if reply["outcome"] == "awaiting_approval":
            return (
                "The agent needs the user's approval for a step, and has asked them. Only they can give it: see "
                f"`symbiote approvals`. The answer will be in `symbiote sessions show {reply['sessionId']}`."
            )
        return str(reply["text"]) or f"The agent gave no answer ({reply['outcome']})."

    return server


@contextmanager
def _as_tool_error() -> Iterator[None]:
    try:
        yield
    except SymbioteError as error:
        raise ToolError(str(error)) from None


def _line(result: dict[str, Any]) -> str:
    who = "the agent" if result["byAgent"] else shorten(result["speaker"], 40)
    label = f"{result['source']}{f' by {who}' if who else ''}, {result['at'][:10]}, id {result['id']}"
    text = shorten(result["text"], LONGEST_RESULT)
    return f"[{inert(label)}] {fenced(text, 'memory') if result['untrusted'] else inert(text)}"
