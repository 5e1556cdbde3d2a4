"""Copies in the database of files that live elsewhere, such as the persona files and skills."""

import hashlib
import json
from pathlib import Path

from symbiote.config.files import is_draft, replace_file
from symbiote.storage.files import jsonl
from symbiote.storage.files.durability import Durability
from symbiote.storage.local import DATABASE, LocalFiles

NAMED_FILES = f"{DATABASE}/files"
"""Their name in `Changes`."""


class NamedFiles:
    """Bytes under any name, unredacted. Reads come from the cache. Its calls block, and one thread writes at a time.

    A write is committed promptly, and is durable once `sync` has returned. The old bytes' rows are deleted with it.
    """

    def __init__(self, durability: Durability) -> None:
        self._durability, self._folder = durability, LocalFiles(durability.state).named_files

    def all(self) -> dict[str, bytes]:
        files = (path.read_bytes().partition(b"\n") for path in self._folder.glob("*") if not is_draft(path.name))
        return {json.loads(name): data for name, _, data in files}

    def get(self, name: str) -> bytes | None:
        try:
            return self._path(name).read_bytes().partition(b"\n")[2]
        except FileNotFoundError:
            return None

    def put(self, name: str, data: bytes) -> None:
        with jsonl.writing():
            self._durability.check()
            jsonl.make_folder(self._folder)
            replace_file(self._path(name), json.dumps(name).encode() + b"\n" + data)
            self._durability.replaced(self._path(name))

    def remove(self, name: str) -> None:
        with jsonl.writing():
            self._durability.check()
            self._path(name).unlink(missing_ok=True)
            self._durability.replaced(self._path(name))

    async def sync(self) -> None:
        await self._durability.sync()

    def _path(self, name: str) -> Path:
        return self._folder / hashlib.sha256(json.dumps(name).encode()).hexdigest()
