"""Messages with files, and those behind them in their room. They are noted on disk, so no other room waits for them."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

from symbiote.channels.matrix.ledger import Waiting
from symbiote.core.errors import StorageError, SymbioteError
from symbiote.storage.interface import Table

log = logging.getLogger(__name__)


class Backlog:
    def __init__(self, table: Table, hand_over: Callable[[Waiting], Awaitable[None]]) -> None:
        self._table, self._hand_over = table, hand_over
        self._workers: dict[str, asyncio.Task[None]] = {}

    def holds(self, room: str) -> bool:
        return self._oldest(room) is not None

    def add(self, room: str, event_id: str) -> bool:
        """False if the disk is full. The caller then hands the message over, so that its sender is told."""
        if event_id not in self._table.rows(Waiting):
            with suppress(StorageError):
                self._table.put(Waiting(event_id, room))
        return event_id in self._table.rows(Waiting)

    def work_off(self) -> None:
        """Go on in each room that has a backlog. After a failure, the next call tries again."""
        for room in {row.room for row in self._table.rows(Waiting).values()} - self._workers.keys():
            self._workers[room] = asyncio.create_task(self._work_off(room))

    async def close(self) -> None:
        workers = list(self._workers.values())
        for task in workers:
            task.cancel()
        await asyncio.gather(*workers, return_exceptions=True)

    def _oldest(self, room: str) -> Waiting | None:
        return next((row for row in self._table.rows(Waiting).values() if row.room == room), None)

    async def _work_off(self, room: str) -> None:
        try:
            while row := self._oldest(room):
                await self._hand_over(row)
                self._table.remove(Waiting, row.key)
        except Exception as error:
            log.warning("Matrix will try again: %r", error, exc_info=not isinstance(error, SymbioteError))
        finally:
            del self._workers[room]
