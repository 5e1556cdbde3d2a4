"""One connection to a server, from the handshake to its end. Importing this loads the SDK."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from mcp import Client
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.client.subscriptions import ListenNotSupportedError, SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, MCPError, RequestTimeoutError, SessionNotFoundError
from mcp.types import CallToolResult, Implementation, ToolListChangedNotification

from symbiote.config.mcp import McpServerSettings
from symbiote.core.errors import SymbioteError
from symbiote.core.tools import ToolError
from symbiote.mcp.catalog import Catalog
from symbiote.mcp.transport import Remote, streams

VERSION = version("symbiote")
START_SECONDS = 120  # npx and uvx may have to download the server.
CHECK_SECONDS = 60
MOST_PAGES = 200

# The SDK logs a traceback for each stray line that a server prints. Failures that matter are raised as well.
logging.getLogger("mcp.client").setLevel(logging.CRITICAL)


class SessionExpired(ToolError):
    """The server no longer knows the session, so it did not run the call."""


class Connection:
    def __init__(self, prefix: str, entry: McpServerSettings, remote: Remote | None, said: deque[str]) -> None:
        self.alive = True
        self._catalog = Catalog(prefix, entry)
        self._entry = entry
        self._wake = asyncio.Event()
        self._calls = 0
        self._client = Client(
            streams(entry, remote, said, lambda page: self._catalog.add(page), self.end),
            client_info=Implementation(name="symbiote", version=VERSION),
            message_handler=self._notice,
            validate_tool_results=False,
            cache=None,
        )

    async def run(self, listed: Callable[[Catalog], None]) -> None:
        """Connect, and hand over the list of tools each time it is read. Returns or raises when the server is lost."""
        seconds = max(START_SECONDS, self._entry.seconds)
        try:
            async with asyncio.timeout(seconds) as deadline, self._client:
                deadline.reschedule(None)
                listener = asyncio.create_task(self._listen())
                try:
                    while self.alive:
                        self._wake.clear()
                        listed(await self._list())
                        await self._rest()
                finally:
                    self.alive = False
                    listener.cancel()
        except TimeoutError:
            raise SymbioteError(f"It did not answer within {seconds:g} s") from None
        finally:
            self.alive = False

    async def call(self, name: str, arguments: Mapping[str, Any]) -> CallToolResult:
        self._calls += 1
        try:
            async with asyncio.timeout(self._entry.seconds):
                return await self._client.call_tool(name, dict(arguments))
        except (TimeoutError, RequestTimeoutError):
            self._wake.set()  # If it cannot list its tools either, it is restarted.
            raise ToolError(
                f"No answer came within {self._entry.seconds:g} s. The call may or may not have taken effect."
            ) from None
        except AuthorizationRequiredError as error:
            self._wake.set()  # If it lists no tools either, its status comes to say so.
            raise ToolError(
                f"The call was not run. {error}. The owner has to log in with `symbiote mcp login`."
            ) from None
        except OAuthError as error:
            raise ToolError(f"The call was not run, since the login could not be renewed: {error}") from None
        except SessionNotFoundError:
            self.end()
            raise SessionExpired("The server lost the session, and did not run the call. Try again.") from None
        except ConnectionClosedError:
            self.end()
            raise ToolError(
                "The server stopped during the call, which may or may not have taken effect. It is being restarted."
            ) from None
        except MCPError as error:
            raise ToolError(f"The server refused the call: {error}") from None
        except ValueError:
            raise ToolError("The server's answer is malformed. The call may have taken effect.") from None
        finally:
            self._calls -= 1

    async def _list(self) -> Catalog:
        self._catalog = Catalog(self._catalog.prefix, self._entry)
        if self._client.server_capabilities.tools is None:
            return self._catalog
        cursor = None
        try:
            async with asyncio.timeout(max(self._entry.seconds, 5)):
                for _ in range(MOST_PAGES):
                    if not (cursor := (await self._client.list_tools(cursor=cursor)).next_cursor):
                        return self._catalog
        except TimeoutError:
            raise SymbioteError("It did not list its tools in time") from None
        raise SymbioteError(f"Its list of tools has more than {MOST_PAGES} pages")

    async def _rest(self) -> None:
        """Until there is news. A remote server can vanish without any, so an idle one is asked now and then."""
        while not self._wake.is_set():
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), CHECK_SECONDS if self._entry.url else None)
            if not self._calls:
                break
        if self.alive:
            await asyncio.sleep(0.1)  # Changes come in bursts.

    async def _listen(self) -> None:
        """Newer servers announce changes only to those who subscribe."""
        tools = self._client.server_capabilities.tools
        with suppress(ListenNotSupportedError, MCPError, OAuthError):
            while tools and tools.list_changed:
                with suppress(SubscriptionLost):
                    async with self._client.listen(tools_list_changed=True) as changes:
                        async for _ in changes:
                            self._wake.set()
                self._wake.set()
                await asyncio.sleep(5)

    async def _notice(self, message: object) -> None:
        if isinstance(message, ToolListChangedNotification):
            self._wake.set()

    def end(self) -> None:
        self.alive = False
        self._wake.set()
