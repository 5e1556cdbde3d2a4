"""A table as a log, in which the newest event for each key is the row."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import cast

from symbiote.core.errors import StorageError
from symbiote.core.events import Event
from symbiote.storage.files.log import FileLog
from symbiote.storage.interface import R, Removed, Row

SLACK = 1000  # Outdated lines to put up with, beyond one for each row, before the file is rewritten.

Kinds = dict[str, dict[str, Row]]


class FileTable:
    def __init__(self, journal: FileLog) -> None:
        self.journal, self.redact = journal, journal.redact
        self._lines = 0

    def rows(self, kind: type[R]) -> dict[str, R]:
        return cast(dict[str, R], self._kinds.setdefault(kind.name, {}))

    def peek(self, kind: type[R]) -> dict[str, R]:
        return cast(dict[str, R], _apply({}, self.journal.forwards()).get(kind.name, {}))

    def put(self, *rows: Row) -> None:
        kinds = _apply(self._kinds, self.journal.append(*rows))
        self._lines += len(rows)
        if self._lines > 2 * sum(map(len, kinds.values())) + SLACK:
            self.tidy()

    def remove(self, kind: type[Row], *keys: str) -> None:
        if present := [Removed(key, kind.name) for key in keys if key in self.rows(kind)]:
            self.put(*present)

    async def sync(self) -> None:
        if self._lines:
            await self.journal.make_durable(patient=False)
        else:
            await self.journal.durability.sync()

    async def purge(self) -> None:
        if self._outdated():
            outdated, lines, seq = self._outdated(), self._lines, self.journal.seq
            await self.journal.replace_off_loop(self._current)
            if self._lines - lines == self.journal.seq - seq:  # Else another has compacted it, and counted.
                self._lines -= outdated
        await self.journal.durability.sync()

    def tidy(self) -> None:
        with suppress(StorageError):  # A disk may take a line and no copy, and the line has still been written.
            if self._outdated():
                self.journal.replace(rows := self._current())
                self._lines = len(rows)

    def _outdated(self) -> int:
        rows = sum(map(len, self._kinds.values()))
        return self._lines - rows

    def _current(self) -> list[Event]:
        return [row for rows in self._kinds.values() for row in rows.values()]

    @cached_property
    def _kinds(self) -> Kinds:
        events = self.journal.load()
        self._lines = len(events)
        return _apply({}, events)


def _apply(kinds: Kinds, events: Iterable[Event]) -> Kinds:
    for event in events:
        if isinstance(event, Removed):
            kinds.get(event.table, {}).pop(event.key, None)
        elif isinstance(event, Row):
            kinds.setdefault(event.name, {})[event.key] = event
    return kinds
