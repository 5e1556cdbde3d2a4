"""Files of JSON lines under a header that states their format: reading and appending."""

import json
import mmap
import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from symbiote.config.files import sync_folder
from symbiote.core.errors import DiskErrors, StorageError
from symbiote.storage.format import FORMAT, header_in

SUFFIX, DAMAGED = ".jsonl", ".damaged"


def header(**fields: object) -> bytes:
    return json.dumps({"format": FORMAT, **fields}, separators=(",", ":")).encode() + b"\n"


def read_header(line: bytes, path: Path) -> dict[str, Any]:
    """Empty if the line is no header. A newer format is refused."""
    fields = header_in(line)
    if fields and fields["format"] > FORMAT:
        raise StorageError(f"{path} was written by a newer Symbiote. Upgrade to open it; it is untouched.")
    return fields


def forwards(path: Path) -> Iterator[bytes]:
    """The lines below the header."""
    with suppress(FileNotFoundError), path.open("rb") as file:
        if not read_header(file.readline(), path):
            file.seek(0)
        yield from file


def backwards(path: Path) -> Iterator[bytes]:
    with suppress(FileNotFoundError), path.open("rb") as file:
        if head := file.readline():
            first = len(head) if read_header(head, path) else 0
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                end = len(data)
                while end > first:
                    start = data.rfind(b"\n", 0, end - 1) + 1
                    yield data[start:end]
                    end = start


def append(descriptor: int, size: int, data: bytes) -> None:
    """All of it or none. The file has this size, and stands at its end."""
    try:
        while data:
            data = data[os.write(descriptor, data) :]
    except OSError:
        os.ftruncate(descriptor, size)
        raise


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        sync_folder(folder.parent)


@cache
def writing() -> DiskErrors:
    return DiskErrors("Symbiote cannot write to its disk: {}. Free some space.")
