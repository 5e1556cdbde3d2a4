"""The log with the catalog and the postings that follow it. One thread uses it at a time."""

import logging
import shutil
import sqlite3
from collections.abc import Collection, Sequence
from itertools import islice, pairwise, takewhile
from pathlib import Path

from symbiote.core.memory import GROUPS, Record
from symbiote.memory.catalog import Catalog
from symbiote.memory.derived import Page, read_page
from symbiote.memory.entry import describe
from symbiote.memory.log import Line, decode, encode
from symbiote.memory.postings import Postings
from symbiote.memory.words import digest, mark
from symbiote.storage.codec import as_stored
from symbiote.storage.interface import RecordLog

log = logging.getLogger(__name__)

VERSION = 3
"""Raise it when terms, traits or tables change: every index then rebuilds."""
BATCH = 20_000
RECENT_BYTES = 250_000


class Damaged(ValueError):
    """The index does not match the log."""


def is_disk_trouble(error: BaseException) -> bool:
    """A rebuild would not help."""
    return getattr(error, "sqlite_errorcode", 0) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_BUSY)


def is_damage(error: BaseException) -> bool:
    """tantivy reports a bad file as a ValueError or as a Rust panic, whose class cannot be imported."""
    if is_disk_trouble(error):
        return False
    return isinstance(error, sqlite3.Error | ValueError) or type(error).__name__ == "PanicException"


class Index:
    def __init__(self, truth: RecordLog, folder: Path, afresh: bool) -> None:
        self.log, self._folder = truth, folder
        self._erasing = folder / "erasing"
        self._recent: dict[int, tuple[Line, int]] = {}
        """The latest lines by key, each with the next key. They are soon read again."""
        self.fresh = afresh
        if not afresh:
            try:
                self._open()
                return
            except BaseException as error:
                if not is_damage(error):
                    raise
                log.warning("The memory index is damaged (%s) and is being rebuilt.", error)
        shutil.rmtree(folder, ignore_errors=True)
        self._open()

    def _open(self) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.catalog = Catalog(self._folder / "catalog.db")
        try:
            postings = Postings(self._folder / "postings")
            cursor, seal, size = self.catalog.saved
            self.cursor = cursor or self.log.start
            if postings.size > size:  # Killed between the two commits.
                postings.commit(dropped_from=cursor)
            if self._erasing.exists() or postings.size != size or (cursor and seal != self._seal()):
                raise Damaged("it does not match the records")
        except BaseException:
            self.catalog.close()
            raise
        self.postings = postings

    def close(self) -> None:
        self.catalog.close()
        self.log.close()
        del self.postings  # Windows cannot delete files that are still mapped.

    def _seal(self) -> int:
        """Differs if the log was replaced, cut or shifted before the cursor."""
        return digest(f"{VERSION} {self.log.identity} {self.log.line(max(0, self.cursor - 48)).hex()}")

    @property
    def behind(self) -> bool:
        return self.cursor < self.log.size

    @property
    def unsaved(self) -> bool:
        return self.cursor != (self.catalog.saved[0] or self.log.start)

    def catch_up(self, lines: int) -> None:
        for key, raw in islice(self.log.lines(self.cursor), lines):
            if line := decode(raw):
                self._follow(key, line)
            elif raw.strip():
                self.log.set_aside(key)
            self.cursor = key + len(raw)
        if not self.behind or len(self.postings.waiting) >= BATCH:
            self.commit()

    def append(self, lines: Sequence[Line]) -> None:
        behind = self.behind
        keys = self.log.append([encode(line) for line in lines])
        if not behind:
            for (key, end), line in zip(pairwise([*keys, self.log.size]), lines, strict=True):
                self._recent[key] = line, end
                self._follow(key, line)
            self.cursor = self.log.size
            for key in list(takewhile(lambda key: key < self.cursor - RECENT_BYTES, self._recent)):
                del self._recent[key]

    def page(self, cursor: int, limit: int) -> Page:
        records, end = [], cursor
        while end in self._recent and limit:
            (line, end), limit = self._recent[end], limit - 1
            if isinstance(line, Record):
                records.append(line)
        if end == cursor:
            return read_page(self.log, cursor, limit)
        return Page(records, end, self.log.size, self.log.identity)

    def _follow(self, key: int, line: Line) -> None:
        if not isinstance(line, Record):
            self.catalog.learn(line)
        elif row := self.catalog.insert(describe(key, line), line.audience):
            self.postings.waiting[key] = row
        else:  # Added again during a rebuild. A second copy would outlive forgetting.
            self._recent.pop(key, None)
            self.log.blank(key)

    def commit(self, dropped: Collection[int] = ()) -> None:
        self.log.sync()
        self.postings.commit(dropped)
        self.catalog.commit(self.cursor, self._seal())

    def record(self, key: int) -> Record:
        if key in self._recent and isinstance(recent := self._recent[key][0], Record):
            return recent
        found = decode(self.log.line(key))
        if not isinstance(found, Record) or [each.row.id for each in self.catalog.entries([key])] != [digest(found.id)]:
            raise Damaged("a record is not where the index says")
        return found

    def keys(self, ids: Collection[str]) -> dict[str, int]:
        """Those that exist."""
        digests = {each: digest(each) for each in ids}
        found = self.catalog.find(digests.values())
        return {each: found[own] for each, own in digests.items() if own in found}

    def audiences(self, names: Sequence[str] | None) -> list[int]:
        known = self.catalog.audiences
        wanted = set(known if names is None else names)
        if GROUPS in wanted:
            wanted |= {name for name in known if name.startswith("group:")}
        return [mark("audience", name) for name in sorted(wanted & known)]

    def remove(self, ids: Collection[str], rests: Sequence[Record] = ()) -> None:
        if keys := list(self.keys(ids).values()):
            records = [self.record(key) for key in keys]
            self._recent.clear()
            self._erasing.touch()
            if rests:  # First: a rebuild keeps the older of two with one id, so a kill loses nothing.
                self.log.append([encode(rest) for rest in rests])
                self.log.sync()
            self.log.erase(keys, [as_stored(record.text[:40]) for record in records])
            self.catalog.delete(keys)
            self.commit(keys)
            self._erasing.unlink()
            if rests:
                self.catch_up(len(rests))

    def problems(self) -> list[str]:
        """What a pass over the whole log finds wrong with the index."""
        records = misplaced = 0
        for key, raw in self.log.lines(self.log.start):
            line = decode(raw)
            if isinstance(line, Record):
                records += 1
                misplaced += self.keys([line.id]).get(line.id) != key
            elif line is None and raw.strip():
                misplaced += 1
        if misplaced or not records == self.catalog.size == self.postings.size or not self.catalog.is_sound():
            return ["The index did not match the records, and was rebuilt."]
        return []
