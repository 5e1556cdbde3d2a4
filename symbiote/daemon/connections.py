"""Runs the chat services and the MCP servers, which come and go with the settings."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Coroutine
from typing import Any

from symbiote.agent.gateways.contacts import Contacts
from symbiote.agent.runtime.agent import Agent
from symbiote.agent.runtime.attachments import Attachments
from symbiote.agent.runtime.inbox import ChannelInbox
from symbiote.channels.supervisor import Services, Supervised
from symbiote.daemon.wiring.registry import ServiceRegistry
from symbiote.mcp.client import Server, Servers
from symbiote.security.people import People

log = logging.getLogger(__name__)

LAST_SEND_SECONDS = 10


class Connections:
    def __init__(self, parts: ServiceRegistry) -> None:
        self._parts = parts
        self._running: dict[Supervised | Server, asyncio.Task[None]] = {}
        self._places: dict[tuple[type, str], asyncio.Lock] = defaultdict(asyncio.Lock)
        self._tasks: set[asyncio.Task[None]] = set()
        self._closed = False

    def follow(self) -> None:
        """Start what is new. End what is gone, once its work is done: a send that is cut could go twice."""
        if self._closed:
            return
        wanted: list[Supervised | Server] = [*self._parts.use(Services).values(), *self._parts.use(Servers).values()]
        for gone in self._running.keys() - wanted:
            self.aside(_end(gone, self._running.pop(gone)))
        for part in wanted:
            if part not in self._running:
                self._running[part] = self.aside(self._run(part))

    def aside(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run it while nobody waits, at most until the daemon stops."""
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(log_failure)
        return task

    async def close(self) -> None:
        self._closed = True
        for task in self._tasks:
            if not task.cancelling():  # A second cancel would cut its closing short.
                task.cancel()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=5)

    async def _run(self, part: Supervised | Server) -> None:
        use = self._parts.use
        async with self._places[type(part), part.name]:  # Its forerunner has ended by now.
            if isinstance(part, Server):
                await part.run()
            else:
                await part.run(ChannelInbox(part.service, use(Agent), use(People), use(Attachments), use(Contacts)))


async def _end(part: Supervised | Server, task: asyncio.Task[None]) -> None:
    await part.under_way.ended(None if isinstance(part, Server) else LAST_SEND_SECONDS)
    task.cancel()


def log_failure(task: asyncio.Task[None]) -> None:
    if not task.cancelled() and (error := task.exception()):
        log.error("A part of the daemon has stopped.", exc_info=error)
