"""Makes the cache the same as the database, and removes what was derived from anything that is gone."""

import os
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from symbiote.storage.files import jsonl
from symbiote.storage.files.cache_mark import CacheMark
from symbiote.storage.files.log import ARCHIVE
from symbiote.storage.local import LocalFiles
from symbiote.storage.postgres.cache import Piece, Stored, differing, header_of, local_files, stored_files
from symbiote.storage.postgres.connection import BULK_SECONDS, Connection
from symbiote.storage.postgres.schema import Head

SETTLED = 120
"""The cache is not flushed. A file that had rested so many seconds when it was checked has reached the disk."""
FETCH_BYTES = 1 << 22
_FETCH = """
SELECT (SELECT string_agg(data, ''::bytea ORDER BY start) FROM chunks
        WHERE file = id AND start >= first AND start < first + length)
FROM unnest(%s::bigint[], %s::bigint[], %s::bigint[]) WITH ORDINALITY AS wanted (id, first, length, n) ORDER BY n
"""


@dataclass
class Changes:
    """Names of stores, such as `system`, `memory/records` or `blobs`."""

    appended: set[str] = field(default_factory=set)
    """New, or only longer."""
    rewritten: set[str] = field(default_factory=set)
    """Changed in any other way, archived or removed. What was derived from it under state/index/ has been deleted."""

    def __bool__(self) -> bool:
        return bool(self.appended or self.rewritten)


class Follower:
    def __init__(self, state: Path) -> None:
        self._state = state
        self._sizes: dict[str, int] | None = None
        """The files as this process last left them."""

    def update(self, connection: Connection, head: Head, mark: CacheMark, whole: bool) -> Changes:
        """The database must stand still meanwhile. Unless `whole`, only what it changed since is looked at."""
        known, began = self._sizes or {}, time.time()
        whole = whole or self._sizes is None or not mark.checked
        if not whole and (head.term, head.commits) == (mark.term, mark.commit):
            return Changes()
        files = stored_files(connection, -1 if whole else mark.commit)
        sizes = ({} if whole else known) | {file.name: file.size for file in files}
        if not whole and connection.run("SELECT count(*) FROM files")[0][0] != len(sizes):
            sizes = {file.name: file.size for file in stored_files(connection)}
        gone = {*known, *(local_files(connection, self._state) if whole else ())} - set(sizes)
        for name in gone:
            connection.keep_alive()
            self._drop_derived(name)
            (self._state / name).unlink(missing_ok=True)
        changes = self._repair(connection, files, mark)
        changes.rewritten.update(map(_store_of, gone))
        changes.appended -= changes.rewritten
        mark.term, mark.commit = head.term, head.commits
        if self._sizes is None or not mark.checked:
            mark.checked = began
        mark.update(self._state)
        self._sizes = sizes
        return changes

    def _repair(self, connection: Connection, files: list[Stored], mark: CacheMark) -> Changes:
        starts, before = {}, {}
        for file in files:
            connection.keep_alive()
            path = self._state / file.name
            if not path.exists():
                jsonl.make_folder(path.parent)
                path.touch(0o600)
            status = path.stat()
            start = self._trusted(file, status, mark)
            if not start == file.size == status.st_size:
                starts[file], before[file] = start, status.st_size
        overwritten = {file for file in starts if before[file] > file.size}
        for piece, data in _fetched(connection, differing(connection, self._state, starts)):
            with (self._state / piece.file.name).open("r+b") as local:
                local.seek(piece.start)
                if not data.startswith(local.read(piece.length)):
                    overwritten.add(piece.file)
                local.seek(piece.start)
                local.write(data)
        changes = Changes()
        for file in starts:
            connection.keep_alive()
            self._finish(file)
            if rewritten := file in overwritten or file.rewritten > mark.commit:
                self._drop_derived(file.name)
            if rewritten and before[file]:
                changes.rewritten.add(_store_of(file.name))
            elif file.changed > mark.commit or before[file] != file.size:
                changes.appended.add(_store_of(file.name))
        return changes

    def _trusted(self, file: Stored, status: os.stat_result, mark: CacheMark) -> int:
        """How much of the local file's beginning needs no comparing."""
        if self._sizes is not None:
            only_grew = file.rewritten <= mark.commit and status.st_size == self._sizes.get(file.name)
            return status.st_size if only_grew else 0
        rested = max(status.st_ctime, status.st_mtime) < mark.checked - SETTLED
        return file.size if rested and file.changed <= mark.commit and status.st_size == file.size else 0

    def _finish(self, file: Stored) -> None:
        """A file that is right is not touched, so that it can count as rested."""
        path = self._state / file.name
        if path.stat().st_size != file.size:
            os.truncate(path, file.size)
        if abs(path.stat().st_mtime - file.modified) > 0.05:
            os.utime(path, (file.modified, file.modified))

    def _drop_derived(self, name: str) -> None:
        local, store, path = LocalFiles(self._state), _store_of(name), self._state / name
        if path.suffix == jsonl.SUFFIX:
            for suffix in ".pickle", ".db", ".db-journal":
                local.derived(f"{store}{suffix}").unlink(missing_ok=True)
            if path.exists() and "name" in header_of(path):  # Only a record log has one.
                local.drop_indexes(store)


def _fetched(connection: Connection, pieces: Iterable[Piece]) -> Iterator[tuple[Piece, bytes]]:
    def fetch(batch: list[Piece]) -> Iterator[tuple[Piece, bytes]]:
        columns = [[each.file.id for each in batch], [each.start for each in batch], [each.length for each in batch]]
        return zip(batch, (row[0] for row in connection.run(_FETCH, columns, BULK_SECONDS)), strict=True)

    batch: list[Piece] = []
    for piece in pieces:
        batch.append(piece)
        if len(batch) >= 200 or sum(each.length for each in batch) >= FETCH_BYTES:
            yield from fetch(batch)
            batch = []
    if batch:
        yield from fetch(batch)


def _store_of(name: str) -> str:
    if not name.endswith((jsonl.SUFFIX, jsonl.DAMAGED)):
        return name.rpartition("/")[0]
    if name.startswith(f"{ARCHIVE}/"):
        name = name.removeprefix(f"{ARCHIVE}/")
        name = name if "/" in name else f"sessions/{name}"
    return name.removesuffix(jsonl.SUFFIX)
