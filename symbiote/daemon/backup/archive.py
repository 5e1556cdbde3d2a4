"""Writes files, folders, links and databases into a .tar.gz while others may be changing them."""

import gzip
import io
import os
import sqlite3
import stat
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, BinaryIO

from symbiote.core.errors import StorageError
from symbiote.daemon.backup.manifest import UNTRUSTED

Untrusted = Callable[[Path, os.stat_result], bool]
CHUNK = 1 << 20


class Archive:
    def __init__(self, tar: tarfile.TarFile, scratch: Path) -> None:
        self._tar, self._scratch = tar, scratch
        self.untrusted: Untrusted = lambda path, status: False
        self.left_out: list[str] = []

    def add_bytes(self, name: str, data: bytes, mode: int = 0o600, untrusted: bool = False) -> None:
        member = tarfile.TarInfo(name)
        member.size, member.mode, member.mtime = len(data), mode, int(time.time())
        if untrusted:
            member.pax_headers = dict(UNTRUSTED)
        self._tar.addfile(member, io.BytesIO(data))

    def add_file(
        self, name: str, path: Path, file: IO[bytes], like: os.stat_result | None = None, size: int = sys.maxsize
    ) -> None:
        """Through a copy, since an archive needs the length first."""
        try:
            with tempfile.SpooledTemporaryFile(8 * CHUNK, dir=str(self._scratch)) as copy:
                while data := file.read(min(CHUNK, size - copy.tell())):
                    copy.write(data)
                member = self._member(name, path, like or os.fstat(file.fileno()))
                member.size = copy.tell()
                copy.seek(0)
                self._tar.addfile(member, copy)
        except OSError as error:
            raise StorageError(f"{path} cannot be copied: {error.strerror}.") from error

    def add_folder(self, name: str, path: Path) -> None:
        member = self._member(name, path, path.stat())
        member.type = tarfile.DIRTYPE
        self._tar.addfile(member)

    def add_link(self, name: str, path: Path, target: str) -> None:
        member = self._member(name, path, path.lstat())
        member.type, member.linkname = tarfile.SYMTYPE, target
        self._tar.addfile(member)

    def add_database(self, name: str, path: Path) -> bool:
        """As SQLite itself copies it, whole and between two transactions. False if it cannot."""
        copy, status = self._scratch / "database", path.stat()
        try:
            with (
                closing(sqlite3.connect(f"{path.as_uri()}?mode=rw", uri=True, timeout=10)) as source,
                closing(sqlite3.connect(copy)) as target,
            ):
                # Take the read lock here, where the wait has an end.
                source.execute("BEGIN")
                source.execute("SELECT count(*) FROM sqlite_master").fetchall()
                source.backup(target)
            with copy.open("rb") as file:
                self.add_file(name, path, file, status)
        except sqlite3.Error as error:
            self.note(path, f"a checked copy ({error}); its files are saved as they were")
            return False
        finally:
            copy.unlink(missing_ok=True)
        return True

    def walk(self, name: str, path: Path) -> Iterator[tuple[str, Path]]:
        """The regular files at and below a path. Folders and links are added on the way, and no link is followed."""
        waiting = [(name, path)]
        while waiting:
            name, path = waiting.pop()
            try:
                mode = path.lstat().st_mode
                if stat.S_ISLNK(mode):
                    self.add_link(name, path, os.readlink(path))
                elif stat.S_ISDIR(mode):
                    waiting += [(f"{name}/{each.name}", each) for each in sorted(path.iterdir(), reverse=True)]
                    self.add_folder(name, path)
                elif stat.S_ISREG(mode):
                    yield name, path
                else:
                    self.note(path, "a special file")
            except OSError as error:
                self.note(path, error.strerror)

    def note(self, path: Path, reason: object) -> None:
        if os.path.lexists(path):
            self.left_out.append(f"{path}: {str(reason).removeprefix(f'{path}: ')}")

    def _member(self, name: str, path: Path, status: os.stat_result) -> tarfile.TarInfo:
        member = tarfile.TarInfo(name)
        member.mode, member.mtime = status.st_mode & 0o777, status.st_mtime
        if not stat.S_ISDIR(status.st_mode) and self.untrusted(path, status):
            member.pax_headers = dict(UNTRUSTED)
        return member


@contextmanager
def writing_to(output: BinaryIO, scratch: Path) -> Iterator[Archive]:
    with (
        gzip.GzipFile("", "wb", compresslevel=6, fileobj=_Output(output)) as stream,
        tarfile.open(fileobj=stream, mode="w") as tar,
    ):
        yield Archive(tar, scratch)


def unwritable(error: OSError) -> StorageError:
    return StorageError(f"The backup cannot be written: {error.strerror or error}.")


class _Output:
    """Fails once, and not as an OSError, which would pass for trouble with the file being read.

    gzip writes again as it is closed and collected, and a second failure would print a traceback.
    """

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._failed = file, False

    def write(self, data: bytes) -> int:
        try:
            if not self._failed:
                self._file.write(data)
        except OSError as error:
            self._failed = True
            raise unwritable(error) from error
        return len(data)

    def flush(self) -> None:
        """Its owner does that."""
