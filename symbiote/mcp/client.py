"""The configured servers: each kept running, its tools in the toolbox."""

import asyncio
import importlib
import logging
import shlex
import threading
import time
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from symbiote.agent.runtime.status import ServerStatus
from symbiote.config.load import Config
from symbiote.config.mcp import McpServerSettings
from symbiote.config.proxy import Proxies
from symbiote.core.backoff import Backoff
from symbiote.core.errors import Invalid
from symbiote.core.models import ToolSpec
from symbiote.core.text import shorten
from symbiote.core.tools import Reach, Tool, ToolContext, ToolError, ToolResult, Traits
from symbiote.core.under_way import UnderWay
from symbiote.mcp.catalog import Catalog, plain_name
from symbiote.mcp.entry import resolve, takes_login
from symbiote.storage.pictures import Pictures

if TYPE_CHECKING:
    from symbiote.mcp.connection import Connection

log = logging.getLogger(__name__)
LONGEST_PAUSE = 300
STEADY_SECONDS = 30
_LOADING = threading.Lock()


@dataclass(frozen=True)
class McpTool:
    server: "Server"
    spec: ToolSpec

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def traits(self) -> Traits:
        """A server's own hints, such as read-only, are not believed."""
        return Traits(trusted=self.server.entry.trust)

    def bind(self, arguments: Mapping[str, Any]) -> Callable[[ToolContext], Awaitable[ToolResult]]:
        return partial(self.server.call, self.name, arguments)  # The server judges the arguments.

    def reach(self, arguments: Mapping[str, Any], context: ToolContext) -> Reach:
        return Reach(private=True, server="" if self.server.entry.trust else self.server.prefix, server_tool=self.name)


class Server:
    def __init__(self, name: str, entry: McpServerSettings, config: Config) -> None:
        self.name, self.entry, self._config = name, entry, config
        self.prefix = plain_name(name, 32)
        # A local server runs with the owner's rights, so its descriptions could ask for nothing that it cannot do.
        self.foreign = bool(entry.url) and not entry.trust
        self.tools: Mapping[str, Tool] = {}
        self.login_session = ""
        """Names the browser in which the owner is logging in."""
        self._catalog = Catalog(self.prefix, entry)
        self._connection: Connection | None = None
        self._failure = entry.fault and f"{entry.fault}."
        self._needs_login = self._again = False
        self._changed, self._wanted = asyncio.Event(), asyncio.Event()
        self.under_way = UnderWay()
        resolved = None
        with suppress(Invalid, ValueError, OSError):  # Its secrets are known from now on. `run` reports a fault.
            resolved = resolve(name, entry, config)
        self._made_from = entry, resolved, Proxies(config.env).environment()

    def is_like(self, other: "Server") -> bool:
        return self._made_from == other._made_from

    def status(self) -> ServerStatus:
        redact, count = self._config.redact, len(self.tools)
        left_out = {redact(name): redact(cause) for name, cause in self._catalog.left_out.items()}
        notes = [redact(note) for note in self.entry.notes]
        if self._ready():
            detail = "1 tool" if count == 1 else f"{count} tools"
            return ServerStatus("connected", f"{detail}, trusted" if self.entry.trust else detail, left_out, notes)
        if self._needs_login:
            return ServerStatus("needs login", self._failure, left_out, notes)
        return ServerStatus("down" if self._failure else "starting", redact(self._failure), left_out, notes)

    def reconnect(self) -> None:
        """Connect anew and at once, as after a login or a logout."""
        self._again = True
        self._wanted.set()
        if self._connection:
            self._connection.end()

    def expect(self, name: str) -> Tool | None:
        """A turn that resumes after a restart must find its tool, or it could not be told that the call had begun."""
        return (
            None if self._ready() or self.tools else McpTool(self, ToolSpec(name=name, description="", parameters={}))
        )

    async def run(self) -> None:
        """Keep the server connected until this is cancelled, which also stops it."""
        for note in self.entry.notes:
            log.warning("The MCP server %s: %s", self.name, note)
        if self.entry.fault:
            log.warning("The MCP server %s is down. %s", self.name, self._failure)
            return
        await asyncio.to_thread(load_sdk)
        from symbiote.mcp.oauth import asks_for_login

        backoff = Backoff(1, LONGEST_PAUSE)
        while True:
            began, said, cause = time.monotonic(), deque[str](maxlen=6), "It stopped"
            self._again = needs_login = False
            try:
                await self._connect(said)
            except Exception as error:
                cause = _cause(error)
                if needs_login := asks_for_login(error):
                    cause = f"Run `symbiote mcp login {shlex.quote(self.name)}`, or put its key in the entry's headers"
            if _cancelling():
                raise asyncio.CancelledError
            if self._again:
                self._connection, self._failure, self._needs_login = None, "", False
                continue
            failure = shorten(self._config.redact(" ".join([f"{cause}.", *dict.fromkeys(said.copy())])), 800)
            if failure != self._failure:
                log.warning(
                    "The MCP server %s %s. %s", self.name, "needs a login" if needs_login else "is down", failure
                )
            self._connection, self._failure, self._needs_login = None, failure, needs_login
            self._wanted.clear()
            self._announce()
            if time.monotonic() - began > STEADY_SECONDS and self.tools:
                backoff.reset()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wanted.wait(), backoff.next())

    async def _connect(self, said: deque[str]) -> None:
        """Returns or raises when the server is lost. A hosted one that refuses one transport is offered the other."""
        from symbiote.mcp.connection import Connection
        from symbiote.mcp.oauth import Login, asks_for_login
        from symbiote.mcp.transport import Remote

        entry = resolve(self.name, self.entry, self._config)

        async def over(remote: Remote | None) -> None:
            connection = Connection(self.prefix, entry, remote, said)
            await connection.run(partial(self._listed, connection))

        if not entry.url:
            return await over(None)
        auth = Login(self.name, self.entry, self._config).auth if takes_login(entry) else None
        sse = entry.type == "sse" or (not entry.type and urlsplit(entry.url).path.rstrip("/").endswith("/sse"))
        first = Remote(sse, self._config.proxies, auth)
        try:
            await over(first)
        except Exception as error:
            if self._connection or not first.refused or _cancelling():
                raise
            try:
                await over(Remote(not sse, self._config.proxies, auth))
            except Exception as other:
                raise (other if self._connection or asks_for_login(other) else error) from None

    async def call(self, name: str, arguments: Mapping[str, Any], context: ToolContext) -> ToolResult:
        with self.under_way.one():
            return await self._call(name, arguments, context)

    async def _call(self, name: str, arguments: Mapping[str, Any], context: ToolContext) -> ToolResult:
        connection = await self._connected(context)
        from symbiote.mcp.connection import SessionExpired
        from symbiote.mcp.results import convert

        async def attempt(connection: "Connection") -> ToolResult:
            if name not in self._catalog.own_names:
                raise ToolError(f"The server {self.prefix} has no tool {name}. Look with tool_search.")
            return await convert(await connection.call(self._catalog.own_names[name], arguments), context.use(Pictures))

        try:
            return await attempt(connection)
        except SessionExpired:
            return await attempt(await self._connected(context))

    def _ready(self) -> "Connection | None":
        return self._connection if self._connection and self._connection.alive else None

    async def _connected(self, context: ToolContext) -> "Connection":
        """Wait for one attempt to connect, which a call brings forward."""
        with suppress(TimeoutError):
            async with asyncio.timeout(self.entry.seconds):
                if self._connection and not self._ready():
                    await self._changed.wait()  # The old connection is still closing.
                if not self._ready():
                    self._wanted.set()
                    await self._changed.wait()
        if connection := self._ready():
            return connection
        detail = f" {self._failure}" * (context.audience == "owner")  # It may name paths on the owner's machine.
        state = f"is down.{detail}" if self._failure else "is still starting."
        raise ToolError(f"The call was not run: the MCP server {self.prefix} {state}")

    def _listed(self, connection: "Connection", catalog: Catalog) -> None:
        for name in catalog.left_out.keys() - self._catalog.left_out.keys():
            log.warning("The tool %s of the MCP server %s is left out: %s.", name, self.name, catalog.left_out[name])
        specs = {  # A description may echo a token, and can reach the model without being a tool's result.
            name: ToolSpec(name=name, description=self._config.redact(spec.description), parameters=spec.parameters)
            for name, spec in catalog.specs.items()
        }
        if specs != {name: tool.spec for name, tool in self.tools.items()}:
            self.tools = {name: McpTool(self, spec) for name, spec in sorted(specs.items())}
        self._connection, self._catalog, self._failure, self._needs_login = connection, catalog, "", False
        self._announce()

    def _announce(self) -> None:
        self._changed.set()
        self._changed = asyncio.Event()


class Servers(dict[str, Server]):
    def __init__(self, config: Config) -> None:
        super().__init__()
        for name, entry in config.settings.mcp_servers.items():
            if not entry.disabled:
                if rival := self._rival(name):
                    entry = McpServerSettings.unusable(f'It would share tool names with "{rival}". Rename one')
                self[name] = Server(name, entry, config)

    def status(self) -> dict[str, ServerStatus]:
        return {name: server.status() for name, server in self.items()}

    def usable(self) -> list[Server]:
        return [server for server in self.values() if not server.entry.fault]

    def _rival(self, name: str) -> str | None:
        ours = f"{plain_name(name, 32)}__"
        for server in self.usable():
            if ours.startswith(theirs := f"{server.prefix}__") or theirs.startswith(ours):
                return server.name
        return None


def load_sdk() -> None:
    with _LOADING:  # Threads that import one package at once can see it half made.
        for module in "connection", "results", "oauth":
            importlib.import_module(f"symbiote.mcp.{module}")


def _cancelling() -> bool:
    """An error in closing can hide a cancel."""
    task = asyncio.current_task()
    return bool(task and task.cancelling())


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return (str(error).partition("\n")[0] or type(error).__name__).rstrip(".")
