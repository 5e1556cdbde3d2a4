"""Decides whether the files here and the database are one home, so that two are never merged."""

from pathlib import Path

from symbiote.storage.files import jsonl
from symbiote.storage.files.cache_mark import CacheMark
from symbiote.storage.local import LocalFiles
from symbiote.storage.postgres.cache import local_files
from symbiote.storage.postgres.connection import Connection
from symbiote.storage.postgres.errors import OtherHome
from symbiote.storage.postgres.schema import Head, has_commit


def check_same_home(connection: Connection, head: Head | None, mark: CacheMark | None, state: Path) -> None:
    """Returns if the files may move in, or may be made the same as the database. It changes nothing."""
    place, folder = connection.place, LocalFiles(state).cache_mark.parent
    ways_out = (
        f"Nothing was changed. To go on with the database's data, move {state} aside. "
        f"To go on with this machine's, delete {folder} and set a new storage.schema."
    )
    if not head:
        if mark and mark.term and not mark.left:
            raise OtherHome(
                f"{state} is the cache of a database, but {place} is empty. Check storage.url and storage.schema. "
                f"If that database is lost, delete {folder}, and the next start moves in what the cache holds."
            )
    elif not mark or mark.home != head.identity:
        if not head.moved_in:
            raise OtherHome(
                f"Another home has begun to move into {place} ({head.holder}). "
                "Start that one again to finish, or drop the schema, or set another storage.schema."
            )
        if any(_holds_data(state / name) for name in local_files(connection, state)):
            raise OtherHome(f"{state} and {place} hold two different homes, which are never merged. {ways_out}")
    elif mark.left and head.moved_in:
        raise OtherHome(f"{state} was used without storage.url after it moved into {place}. {ways_out}")
    elif mark.term and not has_commit(connection, head, mark.term, mark.commit):
        raise OtherHome(f"{state} has commits that {place} lacks, as after a restore of the database. {ways_out}")


def _holds_data(path: Path) -> bool:
    return path.suffix != jsonl.SUFFIX or any(line.strip() for line in jsonl.forwards(path))
