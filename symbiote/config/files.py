"""Reading the files that people edit, and replacing a file in one step."""

import json
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO, Self

from symbiote.core.errors import Invalid


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise Invalid(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from None
    except OSError as error:
        raise Invalid(f"Cannot read {path}: {error.strerror}.") from None


def stamps(*paths: Path) -> tuple[object, ...]:
    """A value that differs once one of the files has changed."""
    found: list[object] = []
    for path in paths:
        try:
            about = path.stat()
            found.append((about.st_ino, about.st_size, about.st_mtime_ns, about.st_ctime_ns))
        except OSError as error:
            found.append(error.errno)
    return tuple(found)


class Draft:
    """A new file that takes another's place in one step, or is removed when the block ends."""

    def __init__(self, folder: Path, mode: int = 0o600, dir_fd: int | None = None) -> None:
        """With `dir_fd`, paths are relative to that open folder."""
        self._path, self._dir_fd = folder / f".{os.urandom(8).hex()}.tmp", dir_fd
        self.file = open(self._path, "xb", opener=partial(os.open, mode=mode, dir_fd=dir_fd))  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # A full disk refuses the buffer once more.
            self.file.close()
        with suppress(FileNotFoundError):
            os.unlink(self._path, dir_fd=self._dir_fd)

    def copy_mode(self, path: Path) -> None:
        with suppress(FileNotFoundError):
            os.chmod(self._path, stat.S_IMODE(path.stat().st_mode), dir_fd=self._dir_fd)

    def sync(self) -> None:
        self.file.flush()
        sync_file(self.file.fileno())

    def commit(self, path: Path, modified: float = 0) -> None:
        """After a crash the file at `path` is wholly old or wholly new."""
        self.sync()
        self.file.close()
        if modified:
            os.utime(self._path, (modified, modified), dir_fd=self._dir_fd)
        os.replace(self._path, path, src_dir_fd=self._dir_fd, dst_dir_fd=self._dir_fd)
        if self._dir_fd is None:
            sync_folder(path.parent)


def is_draft(name: str) -> bool:
    return name.startswith(".") and name.endswith(".tmp")


@contextmanager
def replacing(path: Path, keep_mode: bool = False) -> Iterator[BinaryIO]:
    """A file of mode 0600 that takes the place of `path` once the block has ended well."""
    path = path.resolve()
    with Draft(path.parent) as draft:
        yield draft.file
        if keep_mode:
            draft.copy_mode(path)
        draft.commit(path)


def replace_file(path: Path, content: bytes, keep_mode: bool = False) -> None:
    with replacing(path, keep_mode) as file:
        file.write(content)


def write_json(path: Path, value: object) -> None:
    replace_file(path, json_bytes(value), keep_mode=True)


def json_bytes(value: object) -> bytes:
    """Laid out for a person to edit."""
    return f"{json.dumps(value, indent=2, ensure_ascii=False)}\n".encode()


def sync_file(descriptor: int) -> None:
    """Make what was written survive a power cut. On macOS, fsync leaves it in the drive's own cache."""
    if sys.platform == "darwin":
        import fcntl

        with suppress(OSError):  # Some file systems, such as network shares, have only fsync.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


def sync_folder(folder: Path) -> None:
    """Make a new or renamed file's name survive a power cut. Windows has no such call."""
    if sys.platform != "win32":
        handle = os.open(folder, os.O_RDONLY)
        try:
            sync_file(handle)
        finally:
            os.close(handle)
