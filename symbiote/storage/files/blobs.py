"""Blobs as a folder of files."""

import asyncio
import hashlib
import os
import re
import time
from collections.abc import Collection
from contextlib import suppress
from math import inf
from pathlib import Path

from symbiote.config.files import replace_file
from symbiote.storage.files.durability import Durability
from symbiote.storage.files.jsonl import make_folder, writing

_NAME = re.compile(r"[0-9a-f]{64}")


class FileBlobs:
    def __init__(self, folder: Path, durability: Durability) -> None:
        self._folder, self._durability = folder, durability

    async def put(self, data: bytes) -> str:
        with writing():
            self._durability.check()
            name = await asyncio.to_thread(self._put, data)
        await self._durability.sync()
        return name

    def get(self, name: str) -> bytes | None:
        try:
            return (self._folder / name).read_bytes() if _NAME.fullmatch(name) else None
        except OSError:
            return None

    def names(self) -> list[str]:
        return sorted(path.name for path in self._folder.glob("*") if _NAME.fullmatch(path.name))

    def remove(self, names: Collection[str], put_before: float = inf) -> None:
        for name in filter(_NAME.fullmatch, names):
            with writing(), suppress(FileNotFoundError):
                if not put_before <= (self._folder / name).stat().st_mtime <= time.time():
                    self._durability.check()
                    (self._folder / name).unlink()
                    self._durability.replaced(self._folder / name)

    def _put(self, data: bytes) -> str:
        path = self._folder / hashlib.sha256(data).hexdigest()
        if not path.exists():
            make_folder(self._folder)
            replace_file(path, data)
        now = time.time()  # The file system's own clock lags.
        os.utime(path, (now, now))
        self._durability.replaced(path)
        return path.name
