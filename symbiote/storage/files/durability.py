"""What makes a change to the files last. They report every change here, so another back end can keep it elsewhere."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from symbiote.core.events import Event
from symbiote.storage.files.cache_mark import CacheMark


class Durability:
    """The disk itself is the truth, so a report needs no answer and a sync is a flush."""

    def __init__(self, state: Path) -> None:
        self.state = state
        self._written = False
        self._due: dict[Callable[[], None], asyncio.Task[None]] = {}
        """Flushes that have not begun, which later callers can share."""

    def check(self, events: Sequence[Event] = ()) -> None:
        """Called before each change, with the events if it appends some. It may refuse with a StorageError."""
        if not self._written:
            # A database's cache that is written without it holds what the database lacks, and is no cache any more.
            if mark := CacheMark.read(self.state):
                mark.left = True
                mark.write(self.state)
            self._written = True

    def may_mend(self) -> bool:
        """False for a reader that leaves damaged lines to the writer."""
        return True

    def appended(self, path: Path, start: int, data: bytes) -> None: ...

    def replaced(self, path: Path) -> None:
        """The file is new, wholly different, or gone."""

    def moved(self, path: Path, target: Path) -> None: ...

    def blanked(self, path: Path, lengths: Mapping[int, int]) -> None:
        """So many spaces stand at these offsets."""

    async def sync(self, flush: Callable[[], None] | None = None, patient: bool = False) -> None:
        """Make the changes so far last. `flush` does so on this disk, unless that has been done.

        A patient caller would rather wait out an outage than hear of it.
        """
        if flush:
            if flush not in self._due:
                self._due[flush] = asyncio.create_task(self._flush(flush))
            await asyncio.shield(self._due[flush])

    async def _flush(self, flush: Callable[[], None]) -> None:
        del self._due[flush]
        await asyncio.get_running_loop().run_in_executor(None, flush)

    def sync_blocking(self, flush: Callable[[], None] | None = None) -> None:
        if flush:
            flush()
