"""Lets what is being replaced finish its work first."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager


class UnderWay:
    def __init__(self) -> None:
        self._ends: set[asyncio.Future[None]] = set()

    @contextmanager
    def one(self) -> Iterator[None]:
        self._ends.add(end := asyncio.get_running_loop().create_future())
        try:
            yield
        finally:
            self._ends.remove(end)
            end.set_result(None)

    async def ended(self, seconds: float | None = None) -> None:
        """Wait for the work that is under way now, and not for any that begins later."""
        if self._ends:
            await asyncio.wait(self._ends, timeout=seconds)
