"""Memory's indexes on a machine that follows the records and must not write to them."""

import asyncio
import shutil
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing

from symbiote.core.errors import StorageError
from symbiote.core.memory import Record
from symbiote.memory.derived import COMPACT, Database, mark
from symbiote.memory.embeddings_index import SCHEMA
from symbiote.memory.index import Index, is_damage, is_disk_trouble
from symbiote.memory.log import RECORDS, decode
from symbiote.storage.interface import RecordLog, Storage


def warm_index(storage: Storage, seconds: float) -> bool:
    """Index for about so long, and say whether there is more to do. It blocks."""
    if not (records := _open(storage)):
        return False
    folder, give_up = storage.local.derived("memory"), time.monotonic() + seconds
    try:
        with closing(records), closing(Index(records, folder, afresh=False)) as index:
            while index.behind and time.monotonic() < give_up:
                index.catch_up(250)
            if index.unsaved:
                index.commit()
            return index.behind
    except BaseException as error:
        if is_disk_trouble(error):
            raise StorageError(f"The memory index cannot be written: {error}.") from error
        if not is_damage(error):
            raise
        shutil.rmtree(folder, ignore_errors=True)
        return False


async def drop_forgotten(storage: Storage) -> None:
    """The indexes that are cheap to build again go whole. The vectors of the records that are left stay."""
    vectors = Database(storage.local.derived("vectors.db"), SCHEMA)
    await asyncio.to_thread(storage.local.drop_indexes, RECORDS, keep=vectors.path.name)

    def prune(db: sqlite3.Connection) -> None:
        # A record past the cursor may be what is left of one with the same id, whose vector is of the whole.
        kept = set(_ids_before(storage, mark(db, "cursor", 0)))
        gone = [row for row in db.execute("SELECT record FROM vectors").fetchall() if row[0] not in kept]
        db.executemany("DELETE FROM vectors WHERE record = ?", gone)
        db.executescript(COMPACT)

    if vectors.path.exists():
        try:
            await vectors.run(prune)
        finally:
            await vectors.close()


def _ids_before(storage: Storage, cursor: int) -> Iterator[str]:
    if records := _open(storage):
        with closing(records):
            for key, raw in records.lines(records.start):
                if key < cursor and isinstance(line := decode(raw), Record):
                    yield line.id


def _open(storage: Storage) -> RecordLog | None:
    return storage.record_log(RECORDS) if next(storage.record_lines(RECORDS), None) else None
