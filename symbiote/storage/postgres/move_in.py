"""Copies a home's stores into the database. Until all is verified the files stay the truth, so it can be resumed."""

import logging
from collections.abc import Iterator, Mapping
from pathlib import Path

from symbiote.core.errors import StorageError
from symbiote.storage.postgres.cache import differing, local_files, stored_files
from symbiote.storage.postgres.connection import BULK_SECONDS, Connection
from symbiote.storage.postgres.schema import Head
from symbiote.storage.postgres.steps import CHUNK, Step, batches, commit

log = logging.getLogger(__name__)


def move_in(connection: Connection, head: Head, state: Path) -> None:
    names = local_files(connection, state)
    if names:
        log.info("Moving %d files into %s.", len(names), connection.place)
    for batch in batches(_steps(state, names, _lacking(connection, state, names))):
        commit(connection, head.term, head.commits + 1, batch, BULK_SECONDS)
        head.commits += 1
    if wrong := _lacking(connection, state, names):
        raise StorageError(f"The database's copy of {state / min(wrong)} differs from it. Start again to resume.")
    connection.run("UPDATE home SET moved_in = true")
    head.moved_in = True


def _lacking(connection: Connection, state: Path, names: set[str]) -> dict[str, int]:
    """For each file that is not the same on both sides, how much of its beginning the database has right."""
    lacking, stored = dict.fromkeys(names, 0), stored_files(connection)
    shared = {file: 0 for file in stored if file.name in names}
    wrong = {piece.file for piece in differing(connection, state, shared)}
    for file in stored:
        connection.keep_alive()
        if file in wrong or file not in shared:
            lacking[file.name] = 0
        elif file.size == (state / file.name).stat().st_size:
            del lacking[file.name]
        else:
            lacking[file.name] = file.size
    return lacking


def _steps(state: Path, names: set[str], lacking: Mapping[str, int]) -> Iterator[Step]:
    for name, start in sorted(lacking.items()):
        if not start:
            yield Step("remove", name)
        if name in names:
            status = (state / name).stat()
            with (state / name).open("rb") as file:
                file.seek(start)
                for at in range(start, status.st_size or 1, CHUNK):
                    yield Step("append", name, at, status.st_mtime, file.read(CHUNK))
