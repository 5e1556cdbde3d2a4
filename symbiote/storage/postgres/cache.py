"""Which files under state/ belong to stores, and where they differ from the database's."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from symbiote.core.errors import StorageError
from symbiote.storage.files import jsonl
from symbiote.storage.files.instant import StateTree
from symbiote.storage.files.log import ARCHIVE
from symbiote.storage.format import header_in
from symbiote.storage.local import CODE
from symbiote.storage.postgres.connection import BULK_SECONDS, Connection

OWN_FOLDERS = ("sessions", ARCHIVE, "memory", "spend", "channels", "blobs")
OTHER_PROGRAMS = (CODE, "browser", "matrix", "whatsapp")
_STORE_FILE = re.compile(r"([a-z0-9_-][a-z0-9._-]*/)*([a-z0-9_-][a-z0-9._-]*\.(jsonl|damaged)|[0-9a-f]{64})")
_PIECES = """
SELECT file, min(start), sum(length(data)), sha256(string_agg(data, ''::bytea ORDER BY start))
FROM unnest(%s::bigint[], %s::bigint[]) AS wanted (id, first) JOIN chunks ON file = id AND start >= first
GROUP BY file, start >> 20 ORDER BY 1, 2
"""


class Stored(NamedTuple):
    """A row of `files`. The last two are numbers of commits: of any change, and of one that was no append."""

    id: int
    name: str
    size: int
    modified: float
    changed: int
    rewritten: int


class Piece(NamedTuple):
    """About a megabyte of a file, in whole chunks."""

    file: Stored
    start: int
    length: int


def stored_files(connection: Connection, changed_after: int = -1) -> list[Stored]:
    query = "SELECT id, name, size, modified, changed, rewritten FROM files WHERE changed > %s"
    files = [Stored(*row) for row in connection.run(query, [changed_after], BULK_SECONDS)]
    for file in files:
        if not _STORE_FILE.fullmatch(file.name):
            raise StorageError(f"The database holds a file named {file.name!r}, which no store can have.")
    return files


def local_files(connection: Connection, state: Path) -> set[str]:
    """The names of the stores' files. What a plugin keeps in files of its own is left alone."""
    tree, found = StateTree(state, apart=OTHER_PROGRAMS), set()
    for name, path in tree.files(tree.folders()):
        connection.keep_alive()
        if _STORE_FILE.fullmatch(name) and _is_ours(name, Path(path)):
            found.add(name)
    for name, cause in tree.unreadable.items():
        if name.partition("/")[0] in OWN_FOLDERS or name.endswith(jsonl.SUFFIX):
            raise StorageError(f"{state / name} cannot be read: {cause}.")
    return found


def differing(connection: Connection, state: Path, starts: Mapping[Stored, int]) -> Iterator[Piece]:
    """The pieces of these files, from these offsets on, that the cache does not hold. Only checksums travel."""
    files = list(starts)
    for at in range(0, len(files), 200):
        batch = {file.id: file for file in files[at : at + 200]}
        rows = connection.run(_PIECES, [list(batch), [starts[file] for file in batch.values()]], BULK_SECONDS)
        for file_id, pieces in groupby(rows, lambda row: row[0]):
            with (state / batch[file_id].name).open("rb") as local:
                for _, start, length, checksum in pieces:
                    connection.keep_alive()
                    local.seek(start)
                    if hashlib.sha256(local.read(length)).digest() != checksum:
                        yield Piece(batch[file_id], start, length)


def header_of(path: Path) -> dict[str, object]:
    with path.open("rb") as file:
        return header_in(file.readline(1000))


def _holds_events(path: Path) -> bool:
    """For a table whose header is damaged."""
    with path.open("rb") as file:
        return re.search(rb'\{"type":"[\w.-]+",.*"seq":\d', file.read(1 << 16)) is not None


def _is_ours(name: str, path: Path) -> bool:
    if name.partition("/")[0] in OWN_FOLDERS:
        return True
    if path.suffix == jsonl.DAMAGED:
        return path.with_suffix(jsonl.SUFFIX).exists()
    if path.suffix == jsonl.SUFFIX:
        return bool(header_of(path)) or ("/" not in name and _holds_events(path))
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == path.name
