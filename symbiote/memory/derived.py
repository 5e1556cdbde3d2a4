"""SQLite files under state/index/ that are derived from the records and follow them by a cursor."""

import asyncio
import logging
import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import ClassVar, TypeVar

from symbiote.core.errors import StorageError
from symbiote.core.memory import Record
from symbiote.memory.log import decode
from symbiote.storage.interface import RecordLog

log = logging.getLogger(__name__)

T = TypeVar("T")
COMPACT = "VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"


@dataclass(frozen=True)
class Page:
    records: list[Record]
    end: int
    size: int
    log: str


Feed = Callable[[int, int], Awaitable[Page]]
"""Reads a page, given a cursor and the most lines to take."""


def read_page(truth: RecordLog, cursor: int, limit: int) -> Page:
    """A negative cursor counts back from the end."""
    end = min(truth.size, max(truth.start, truth.size + cursor if cursor < 0 else cursor))
    records = []
    for key, raw in islice(truth.lines(end), limit):
        end = key + len(raw)
        if isinstance(line := decode(raw), Record):
            records.append(line)
    return Page(records, end, truth.size, truth.identity)


async def in_thread(work: Callable[[], T]) -> T:
    """A thread cannot be cancelled, so a cancelled caller keeps the lock until it has finished."""
    running = asyncio.get_running_loop().run_in_executor(None, work)
    try:
        return await asyncio.shield(running)
    finally:
        while not running.done():
            with suppress(asyncio.CancelledError):
                await asyncio.wait([running])


class Database:
    """Opened on first use and used on a thread of its own. A damaged file starts again empty."""

    def __init__(self, path: Path, schema: str) -> None:
        self.path, self._schema = path, schema
        self._connection: sqlite3.Connection | None = None
        self._thread = ThreadPoolExecutor(1, path.stem)

    async def run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Do the work as one transaction."""
        try:
            return await asyncio.get_running_loop().run_in_executor(self._thread, self._mend_and_run, work)
        except (sqlite3.OperationalError, OSError) as error:
            raise StorageError(f"Cannot use {self.path}: {error}") from error

    async def erase(self, table: str, ids: Collection[str]) -> None:
        """Delete the records' rows, and rewrite the file so that no free page keeps a copy."""

        def work(db: sqlite3.Connection) -> None:
            if db.executemany(f"DELETE FROM {table} WHERE record = ?", [(each,) for each in ids]).rowcount:
                db.executescript(COMPACT)

        if self.path.exists():
            await self.run(work)

    async def close(self) -> None:
        if self._connection:
            await asyncio.get_running_loop().run_in_executor(self._thread, self._close)

    def _mend_and_run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        try:
            return self._run(work)
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:  # its subclasses are about the request or the disk
                raise
            log.warning("%s is damaged and will be rebuilt: %s", self.path, error)
            self._close()
            for suffix in "", "-wal", "-shm":
                Path(f"{self.path}{suffix}").unlink(missing_ok=True)
            return self._run(work)

    def _run(self, work: Callable[[sqlite3.Connection], T]) -> T:
        if not self._connection:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(self.path)
            self._connection.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                f"CREATE TABLE IF NOT EXISTS marks (name TEXT PRIMARY KEY, value); {self._schema}"
            )
        with self._connection:
            return work(self._connection)

    def _close(self) -> None:
        if self._connection:
            self._connection.close()
            self._connection = None


def mark(db: sqlite3.Connection, name: str, default: T) -> T:
    found: tuple[T] | None = db.execute("SELECT value FROM marks WHERE name = ?", [name]).fetchone()
    return found[0] if found else default


def set_mark(db: sqlite3.Connection, name: str, value: float | str) -> None:
    db.execute("REPLACE INTO marks VALUES (?, ?)", [name, value])


class Follower(ABC):
    """Keeps a database up with the records, in the background."""

    TABLE: ClassVar[str]
    BATCH: ClassVar[int]

    def __init__(self, database: Database, feed: Feed) -> None:
        self.database, self._feed = database, feed
        self._task: asyncio.Task[None] | None = None
        self._began = 0.0
        self._complete = False
        self.batch = asyncio.Lock()  # a batch that was read before a removal must not be written after it

    def follow(self) -> asyncio.Task[None]:
        if not self._task or self._task.done():
            self._began, self._complete = time.monotonic(), False
            self._task = asyncio.create_task(self._follow())
        return self._task

    async def caught_up(self, seconds: float) -> bool:
        """Wait for that until the work is so many seconds old, so that a long backlog delays only the first callers."""
        earlier = self._task
        task = self.follow()
        deadline = self._began + seconds
        await asyncio.wait([task], timeout=max(0, deadline - time.monotonic()))
        if task is earlier and task.done():  # it may have read its last page before the newest record came
            await asyncio.wait([self.follow()], timeout=max(0, deadline - time.monotonic()))
        return self._complete

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])
        await self.database.close()

    async def _follow(self) -> None:
        try:
            while not self._complete:
                self._complete = await self._step()
        except StorageError as error:  # the cursor stays, so the next call tries again
            log.warning("%s", error)

    async def _step(self) -> bool:
        """Take in one batch, and say whether it was the last."""
        async with self.batch:
            cursor = await self.database.run(lambda db: mark(db, "cursor", 0))
            page = await self._feed(cursor, self.BATCH)

            def work(db: sqlite3.Connection) -> bool:
                if mark(db, "cursor", 0) != cursor:  # the file was found damaged just now
                    return False
                if cursor and (cursor > page.size or mark(db, "log", "") != page.log):  # the records were replaced
                    self._empty(db)
                    return False
                if page.end != cursor:
                    self._absorb(db, page.records)
                    set_mark(db, "cursor", page.end)
                    set_mark(db, "log", page.log)
                return page.end == page.size

            return await self.database.run(work)

    def _empty(self, db: sqlite3.Connection) -> None:
        db.executescript(f"DELETE FROM marks WHERE name = 'cursor'; DELETE FROM {self.TABLE}; {COMPACT}")

    @abstractmethod
    def _absorb(self, db: sqlite3.Connection, records: Sequence[Record]) -> None: ...
