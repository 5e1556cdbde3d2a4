"""Runs sessions side by side, each one turn at a time, the most urgent first."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from symbiote.core.inbound import Priority

log = logging.getLogger(__name__)


class Bus:
    """It holds only session ids. The work itself is in the journals, so nothing here needs to survive."""

    def __init__(self, serve: Callable[[str], Coroutine[Any, Any, None]], limit: int) -> None:
        self._serve = serve
        self._limit = limit
        self._ready: dict[str, Priority] = {}
        self._closed = False
        self.running: dict[str, asyncio.Task[None]] = {}

    def resize(self, limit: int) -> None:
        self._limit = limit
        self._dispatch()

    def wake(self, session_id: str, priority: Priority) -> None:
        """Serve the session soon; if it is being served, once more after that."""
        self._ready[session_id] = min(priority, self._ready.get(session_id, priority))
        self._dispatch()

    def interrupt(self, session_id: str) -> None:
        """Cancel what the session is doing, then serve it at once, whatever the cap."""
        if (task := self.running.get(session_id)) and not task.cancelling():
            task.cancel()
        self.wake(session_id, Priority.INTERRUPT)

    async def cancel(self, session_id: str) -> None:
        """Serve it no more."""
        self._ready.pop(session_id, None)
        if task := self.running.get(session_id):
            task.cancel()
            await asyncio.wait([task])

    def holds(self, session_id: str) -> bool:
        return session_id in self.running or session_id in self._ready

    async def close(self) -> None:
        self._closed = True
        for task in self.running.values():
            task.cancel()
        await asyncio.gather(*self.running.values(), return_exceptions=True)

    def _dispatch(self) -> None:
        for session_id, priority in sorted(self._ready.items(), key=lambda entry: entry[1]):
            if self._closed or (len(self.running) >= self._limit and priority > Priority.INTERRUPT):
                break
            if session_id not in self.running:
                del self._ready[session_id]
                self.running[session_id] = task = asyncio.create_task(self._serve(session_id))
                task.add_done_callback(partial(self._done, session_id))

    def _done(self, session_id: str, task: asyncio.Task[None]) -> None:
        del self.running[session_id]
        if not task.cancelled() and task.exception():
            log.error("Session %s failed.", session_id, exc_info=task.exception())
        self._dispatch()
