"""What makes a change to the files last. They report every change here, so another back end can keep it elsewhere."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from symbiote.core.events import Event
from symbiote.storage.files.cache_mark import CacheMark

Flush = Callable[[], None]


class Durability:
    """The disk itself is the truth, so a report needs no answer and a sync is a flush."""

    def __init__(self, state: Path) -> None:
        self.state = state
        self._written = False
        self._due: set[Flush] = set()
        self._batch: asyncio.Task[dict[Flush, OSError]] | None = None
        """Flushes that have not begun share one task, since handing work to a thread costs about as much as one."""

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

    async def sync(self, flush: Flush | None = None, patient: bool = False) -> None:
        """Make the changes so far last. `flush` does so on this disk, unless that has been done.

        A patient caller would rather wait out an outage than hear of it.
        """
        if flush:
            if not (self._due and self._batch) or self._batch.done():
                self._batch = asyncio.create_task(self._flush_due())
            self._due.add(flush)
            if failure := (await asyncio.shield(self._batch)).get(flush):
                raise failure

    async def _flush_due(self) -> dict[Flush, OSError]:
        due, self._due = self._due, set()
        return await asyncio.get_running_loop().run_in_executor(None, _flush_each, due)

    def sync_blocking(self, flush: Flush | None = None) -> None:
        if flush:
            flush()


def _flush_each(flushes: Iterable[Flush]) -> dict[Flush, OSError]:
    """One that fails does not fail the others."""
    failures = {}
    for flush in flushes:
        try:
            flush()
        except OSError as error:
            failures[flush] = error
    return failures
