"""Keeps a log's file open for a moment, since a turn appends to it many times."""

import asyncio
import os
from contextlib import suppress
from pathlib import Path

OPEN_SECONDS, MOST_OPEN = 0.25, 40

_descriptors: set[int] = set()


def open_private(path: Path, flags: int = 0) -> int:
    """For writing. A file object would double the system calls, and at each one a thread may take the GIL."""
    return os.open(path, flags | os.O_WRONLY | getattr(os, "O_BINARY", 0), 0o600)


class OpenFile:
    """Close it before the file is moved, replaced or deleted."""

    def __init__(self) -> None:
        self._descriptor: int | None = None
        self._timed = False

    def descriptor(self, path: Path) -> int:
        """For appending. Call `release` afterwards."""
        if self._descriptor is None:
            self._descriptor = open_private(path, os.O_CREAT | os.O_APPEND)
            _descriptors.add(self._descriptor)
            if len(_descriptors) <= MOST_OPEN:
                with suppress(RuntimeError):  # With no event loop, nothing would close it later.
                    asyncio.get_running_loop().call_later(OPEN_SECONDS, self.close)
                    self._timed = True
        return self._descriptor

    def release(self) -> None:
        if not self._timed:
            self.close()

    def close(self) -> None:
        descriptor, self._descriptor, self._timed = self._descriptor, None, False
        if descriptor is not None:
            _descriptors.discard(descriptor)
            os.close(descriptor)

    __del__ = close  # The loop may end before the timer does.
