"""Opens the stores under state/ by name."""

import asyncio
import os
import re
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

from symbiote.config.files import is_draft
from symbiote.core.errors import Invalid
from symbiote.core.redact import Redactor
from symbiote.storage.files import damaged, jsonl
from symbiote.storage.files.blobs import FileBlobs
from symbiote.storage.files.durability import Durability
from symbiote.storage.files.instant import CLOCK_LAG
from symbiote.storage.files.log import ARCHIVE, FileLog, archive_of
from symbiote.storage.files.record_log import FileRecordLog
from symbiote.storage.files.table import FileTable
from symbiote.storage.interface import Log
from symbiote.storage.local import CODE, INDEX, RUNTIME, LocalFiles

_NAME = re.compile(r"[a-z0-9_-][a-z0-9._-]*(/[a-z0-9_-][a-z0-9._-]*)*")
_RESERVED = (INDEX, ARCHIVE, CODE, *RUNTIME)


class FileStorage:
    def __init__(self, state: Path, redact: Redactor, durability: Durability | None = None) -> None:
        self.redact, self.local = redact, LocalFiles(state)
        self._state, self._durability = state, durability or Durability(state)
        self._logs: WeakValueDictionary[str, FileLog] = WeakValueDictionary()
        self._opening = threading.Lock()
        self._tables: dict[str, FileTable] = {}
        self._clearing: asyncio.Future[None] | None = None

    def claim(self) -> object:
        """The home's own lock is enough."""
        return None

    async def start(self) -> None:
        self._clearing = asyncio.get_running_loop().run_in_executor(None, self._clear_drafts, time.time())

    async def close(self) -> None:
        if self._clearing:
            await self._clearing

    def log(self, name: str) -> FileLog:
        return self._logs.get(name) or self._log(_checked(name))

    def logs(self, folder: str, *, starting: str = "", archived: bool = True) -> list[Log]:
        return [self._log(name) for name in self._names(folder, starting, archived)]

    async def holding(self, folder: str, needles: Collection[bytes]) -> dict[str, set[bytes]]:
        def search(names: list[str]) -> dict[str, set[bytes]]:
            found = {}
            for name in names:
                data = self._log(name).read()
                if held := {needle for needle in needles if needle in data}:
                    found[name] = held
            return found

        # Listed on the loop, where no log can be on its way to or from the archive.
        return await asyncio.to_thread(search, self._names(folder, "", True)) if needles else {}

    def table(self, name: str) -> FileTable:
        if name not in self._tables:
            self._tables[name] = FileTable(self.log(name))
        return self._tables[name]

    def blobs(self, name: str) -> FileBlobs:
        return FileBlobs(self._state / _checked(name), self._durability)

    def record_log(self, name: str) -> FileRecordLog:
        return FileRecordLog(self._state / f"{_checked(name)}{jsonl.SUFFIX}", self._durability)

    def record_lines(self, name: str) -> Iterator[bytes]:
        return jsonl.forwards(self._state / f"{_checked(name)}{jsonl.SUFFIX}")

    def damaged(self, folder: str) -> list[str]:
        places = self._state / _checked(folder), archive_of(self._state, folder)
        return [str(path) for place in places for path in place.glob(f"*{jsonl.DAMAGED}") if path.stat().st_size]

    async def rewrite_damaged(self, change: Callable[[bytes], bytes]) -> None:
        for aside in await asyncio.to_thread(self._find, lambda name: name.endswith(jsonl.DAMAGED)):
            with jsonl.writing():
                damaged.rewrite(aside, change, self._durability)
        await self._durability.sync()

    def _log(self, name: str) -> FileLog:
        with self._opening:
            return self._logs.get(name) or self._logs.setdefault(
                name, FileLog(self._state, name, self.redact, self._durability)
            )

    def _names(self, folder: str, starting: str, archived: bool) -> list[str]:
        places, files = [self._state / _checked(folder)], set[str]()
        if archived:
            places.append(archive_of(self._state, folder))
        for place in places:
            with suppress(FileNotFoundError):
                files.update(os.listdir(place))
        ours = (file for file in files if file.startswith(starting) and file.endswith(jsonl.SUFFIX))
        return sorted(f"{folder}/{file.removesuffix(jsonl.SUFFIX)}" for file in ours)

    def _find(self, wanted: Callable[[str], bool]) -> list[Path]:
        """Among the files that Symbiote itself writes. Those in code/ are the model's."""
        found = []
        for folder, below, files in os.walk(self._state):
            if folder == str(self._state):
                below[:] = set(below) - {INDEX, CODE, *RUNTIME}
            found += [Path(folder, file) for file in files if wanted(file)]
        return [path for path in found if not path.is_symlink()]

    def _clear_drafts(self, before: float) -> None:
        """A draft that a kill left would keep words that are later forgotten."""
        for path in self._find(is_draft):
            with suppress(OSError):
                if path.stat().st_ctime < before - CLOCK_LAG:
                    path.unlink()


def _checked(name: str) -> str:
    if not _NAME.fullmatch(name) or name.partition("/")[0] in _RESERVED:
        raise Invalid(
            f"{name!r} cannot name a store. Use lower-case letters, digits and ._- with / after a folder, "
            f"and do not begin with {', '.join(_RESERVED[:5])}."
        )
    return name
