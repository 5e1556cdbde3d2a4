"""The streams to a server. Importing this loads the SDK."""

import asyncio
import os
import sys
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.stdio import StdioServerParameters, stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import JSONRPCResponse

from symbiote.config.mcp import McpServerSettings
from symbiote.config.proxy import Proxies

WATCHDOG = Path(__file__).with_name("watchdog.py")
Streams = tuple[Any, Any]


@dataclass
class Remote:
    """One way to reach a hosted server."""

    sse: bool
    proxies: Proxies
    auth: httpx2.Auth | None
    refused: bool = False
    """The last answer was one that a server gives to the transport that it does not speak."""


@asynccontextmanager
async def streams(
    entry: McpServerSettings,
    remote: Remote | None,
    said: deque[str],
    screen: Callable[[list[Any]], list[Any]],
    ended: Callable[[], None],
) -> AsyncIterator[Streams]:
    """`said` gets the server's last complaints, `screen` each page of tools, and `ended` the end of the stream.

    The SDK tells nobody when an idle server dies, and refuses a whole page for one malformed tool: hence the relay.
    """
    async with _remote(entry, remote, said) if remote else _local(entry, said) as (source, sink):
        send, receive = anyio.create_memory_object_stream[SessionMessage | Exception](0)

        async def relay() -> None:
            try:
                async for item in source:
                    if isinstance(item, SessionMessage) and isinstance(item.message, JSONRPCResponse):
                        result = item.message.result
                        if isinstance(result.get("tools"), list) and "content" not in result:
                            result["tools"] = screen(result["tools"])
                    await send.send(item)
            except (anyio.BrokenResourceError, anyio.ClosedResourceError):
                pass  # The session closed first.
            finally:
                send.close()
                ended()

        task = asyncio.create_task(relay())
        try:
            yield receive, sink
        finally:
            task.cancel()
            receive.close()


@asynccontextmanager
async def _local(entry: McpServerSettings, said: deque[str]) -> AsyncIterator[Streams]:
    words = [entry.command, *entry.args]
    if sys.platform != "win32":  # There the SDK's job object ends the server with the daemon.
        words = [sys.executable, "-I", "-S", str(WATCHDOG), str(os.getpid()), *words]
    parameters = StdioServerParameters(command=words[0], args=words[1:], env=entry.env, cwd=entry.cwd)
    reading, writing = os.pipe()
    reader = threading.Thread(target=_drain, args=[reading, said], daemon=True)
    reader.start()
    try:
        with open(writing, "w", encoding="utf-8") as errors:
            async with stdio_client(parameters, errors) as pair:
                yield pair
    finally:
        await asyncio.to_thread(reader.join, 0.5)


def _drain(descriptor: int, said: deque[str]) -> None:
    with open(descriptor, encoding="utf-8", errors="replace") as errors:
        while line := errors.readline(10_000):
            if line.strip():
                said.append(line.strip())


@asynccontextmanager
async def _remote(entry: McpServerSettings, remote: Remote, said: deque[str]) -> AsyncIterator[Streams]:
    async def note(response: httpx2.Response) -> None:
        remote.refused = response.status_code in (400, 404, 405, 406)
        if response.status_code == 403 or (response.status_code == 401 and not remote.auth):
            said.append(f"HTTP {response.status_code}: the server refused the key or the login.")

    def client() -> httpx2.AsyncClient:
        # Each request has its own deadline; the stream of notices may be silent for any time.
        timeout, options = httpx2.Timeout(30, read=None), remote.proxies.httpx_options(entry.url)
        return httpx2.AsyncClient(
            headers=entry.headers, auth=remote.auth, timeout=timeout, event_hooks={"response": [note]}, **options
        )

    http = await asyncio.to_thread(client)
    async with AsyncExitStack() as stack:
        if remote.sse:
            yield await stack.enter_async_context(sse_client(entry.url, httpx_client_factory=lambda *_, **__: http))
        else:
            await stack.enter_async_context(http)
            yield await stack.enter_async_context(streamable_http_client(entry.url, http_client=http))
