"""Turns the changes that the files report into commits, and decides what an outage refuses."""

import asyncio
import os
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from symbiote.core.errors import StorageError
from symbiote.core.events import Accepted, Event, TurnStarted
from symbiote.storage.files.durability import Durability
from symbiote.storage.interface import Row
from symbiote.storage.postgres.committer import Committer
from symbiote.storage.postgres.errors import Away
from symbiote.storage.postgres.steps import Step, appending

NEW_WORK = (Accepted, TurnStarted, Row)


class DatabaseDurability(Durability):
    committer: Committer | None = None
    """None while this process only reads."""

    def check(self, events: Sequence[Event] = ()) -> None:
        committer = self._writer()
        if committer.ended.done():
            raise committer.ended.result().with_traceback(None)
        # What a running turn has done is queued even so, or a tool's result would be lost. Its next sync waits.
        if committer.problem and (not events or any(isinstance(event, NEW_WORK) for event in events)):
            raise Away("Symbiote's database is away, so this was not taken. Try again once it is back.")

    def may_mend(self) -> bool:
        return self.committer is not None

    def appended(self, path: Path, start: int, data: bytes) -> None:
        self._writer().add(appending(self._name(path), start, time.time(), data))

    def replaced(self, path: Path) -> None:
        steps = [Step("remove", self._name(path))]
        if path.exists():
            with path.open("rb") as file:
                steps += appending(self._name(path), 0, os.fstat(file.fileno()).st_mtime, file.read())
        self._writer().add(steps)

    def moved(self, path: Path, target: Path) -> None:
        name = self._name(target)
        self._writer().add([Step("remove", name), Step("move", self._name(path), data=name.encode())])

    def blanked(self, path: Path, lengths: Mapping[int, int]) -> None:
        name = self._name(path)
        self._writer().add([Step("blank", name, start, data=b" " * length) for start, length in lengths.items()])

    async def sync(self, flush: Callable[[], None] | None = None, patient: bool = False) -> None:
        committer = self._writer()
        await asyncio.wrap_future(committer.confirmation(patient))
        while not committer.surely_holds_lock:  # The process was paused between the answer and here.
            await asyncio.wrap_future(committer.confirmation(patient))

    def sync_blocking(self, flush: Callable[[], None] | None = None) -> None:
        if self.committer:  # A reader's index asks too, and all that a reader has is committed.
            self.committer.confirmation(patient=False).result()

    def _writer(self) -> Committer:
        if not self.committer:
            raise StorageError("This process does not hold the database's lock, so it cannot write.")
        return self.committer

    def _name(self, path: Path) -> str:
        return "/".join(path.parts[len(self.state.parts) :])
