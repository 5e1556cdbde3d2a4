"""Finds what has changed since the last look, and copies it. An unchanged file costs one `stat`."""

import os
import stat
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from operator import attrgetter
from pathlib import Path
from typing import BinaryIO

from symbiote.core.tools import ToolError
from symbiote.security.checkpoints.changes import Change, Entry, same
from symbiote.security.checkpoints.store import CheckpointStore
from symbiote.security.descent import NO_FOLLOW, opened, parent_of
from symbiote.security.workspace import Workspace

LARGEST_FILE = 100_000_000
MOST_BYTES = 1_000_000_000
MOST_ENTRIES = 200_000
CHUNK = 1 << 20
SETTLED_NS = 20_000_000  # A file changed more lately than this could change again and keep its stamp.
_STAMPED = attrgetter("st_mode", "st_ino", "st_size", "st_mtime_ns", "st_ctime_ns")

IsUntrusted = Callable[[str, os.stat_result], bool]
Listing = dict[str, os.stat_result]


class Scanner:
    def __init__(self, store: CheckpointStore, workspace: Workspace, is_untrusted: IsUntrusted) -> None:
        self._store, self._workspace, self._is_untrusted = store, workspace, is_untrusted
        self._hidden = {str(path) for path in (workspace.home, *workspace.private, workspace.root / ".output")}
        self._stamps: dict[str, dict[str, int]] = {}
        """By folder, then by name."""
        self._listed: dict[str, int] = {}
        """The stamps of folders at the time when all their names were taken into `_stamps`."""
        self.unsaved: set[str] = set()
        self._bytes = self._entries = 0
        for path, stamp, saved, size in store.files():
            folder, name = os.path.split(path)
            self._stamps.setdefault(folder, {})[name] = stamp
            self._entries += 1
            if saved:
                self._bytes += size
            else:
                self.unsaved.add(path)

    @property
    def roots(self) -> list[str]:
        return [str(root) for root in self._workspace.roots]

    def scan(self, top: str) -> list[Change]:
        """Bring the store up to date with this path and all below it."""
        changes: list[Change] = []
        status = None
        with suppress(OSError), parent_of(top, self.roots) as (folder, name):
            status = os.stat(name, dir_fd=folder, follow_symlinks=False)
        # Breadth first, so that it is the deep folders that are left out when there are too many files.
        queue = deque([(top, status, changes)])
        while queue:
            path, status, found = queue.popleft()
            if path in self._hidden:
                continue
            if status and stat.S_ISDIR(status.st_mode):
                # What comes to light in a folder that was not looked into before is not new.
                below = [] if self._was_closed(path) else found
                # A write leaves its file known and not the folders above, and those may have gone since.
                gone = [] if self._stamp(path) is None else below
                for name, each in self._folder(path, status, found):
                    queue.append((os.path.join(path, name), each, below if each else gone))
            elif status and (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
                if self._stamp(path) != _stamp_of(status):
                    self._forget_below(path, found)
                    self._file(path, status, found)
            else:
                self._forget(path, found)
        return changes

    def _was_closed(self, path: str) -> bool:
        entry = self._store.entry(path) if path in self.unsaved else None
        return bool(entry and entry.is_folder)

    def _folder(
        self, path: str, status: os.stat_result, changes: list[Change]
    ) -> list[tuple[str, os.stat_result | None]]:
        """Returns the names in it that need a closer look: all folders, and what differs or is gone."""
        if self._listed.get(path) == _stamp_of(status):
            with suppress(OSError):
                return self._differing(path)
        self._listed.pop(path, None)
        settled = _is_settled(status)
        listing = self._list(path)
        saved = listing is not None
        if self._stamp(path) != status.st_mode or saved == (path in self.unsaved):
            self._put(path, status.st_mode, Entry(status.st_mode, saved=saved), changes)
        if saved and settled and sys.platform == "linux":
            self._listed[path] = _stamp_of(status)
        listing, known = listing or {}, self._stamps.get(path, {})
        gone = [(name, None) for name in known.keys() - listing.keys()]
        return [*gone, *((name, each) for name, each in listing.items() if known.get(name) != _stamp_of(each))]

    def _differing(self, path: str) -> list[tuple[str, os.stat_result | None]]:
        """For a folder whose names are as they were. A listing would count as seen by every running command."""
        with opened(path) as folder:
            assert isinstance(folder, int)
            return [
                (name, status)
                for name, stamp in self._stamps.get(path, {}).items()
                if hash(_STAMPED(status := os.lstat(name, dir_fd=folder))) != stamp
            ]

    def _list(self, path: str) -> Listing | None:
        """None if it cannot be read or has no room. One that is saved stays so, or a flood of files could hide it."""
        room = MOST_ENTRIES - self._entries
        if self._stamp(path) is not None and path not in self.unsaved:
            room = 2 * MOST_ENTRIES
        try:
            with opened(path) as folder, os.scandir(folder) as found:
                entries = list(islice(found, max(room, 0) + 1))
                return _statuses(entries) if len(entries) <= room else None
        except OSError:
            return None

    def _file(self, path: str, status: os.stat_result, changes: list[Change]) -> None:
        settled = _is_settled(status)
        content = ""
        if status.st_size <= LARGEST_FILE and self._bytes + status.st_size <= MOST_BYTES + self._saved_size(path):
            with suppress(OSError, ToolError):
                content = self._copy(path, status)
        untrusted = self._is_untrusted(path, status)
        entry = Entry(status.st_mode, content, status.st_size, status.st_mtime_ns, bool(content), untrusted)
        self._put(path, _stamp_of(status) if settled else 0, entry, changes)

    def _saved_size(self, path: str) -> int:
        entry = None if self._stamp(path) is None else self._store.entry(path)
        return entry.size if entry and entry.saved else 0

    def _copy(self, path: str, status: os.stat_result) -> str:
        with parent_of(path, self.roots) as (folder, name):
            if stat.S_ISLNK(status.st_mode):
                return self._store.save([os.fsencode(os.readlink(name, dir_fd=folder))])
            if status.st_nlink > 1:
                self._workspace.resolve(Path(path))  # It refuses a hard link to the settings.
            with open(os.open(name, os.O_RDONLY | NO_FOLLOW, dir_fd=folder), "rb") as file:
                return self._store.save(_chunks(file)) if stat.S_ISREG(os.fstat(file.fileno()).st_mode) else ""

    def _stamp(self, path: str) -> int | None:
        folder, name = os.path.split(path)
        return self._stamps.get(folder, {}).get(name)

    def _put(self, path: str, stamp: int, entry: Entry, changes: list[Change]) -> None:
        before = self._drop(path)
        folder, name = os.path.split(path)
        self._stamps.setdefault(folder, {})[name] = stamp
        self._entries += 1
        if entry.saved:
            self._bytes += entry.size
        else:
            self.unsaved.add(path)
        self._store.put(path, stamp, entry)
        if not same(before, entry):
            changes.append(Change(path, before, entry))

    def _forget(self, path: str, changes: list[Change]) -> None:
        self._forget_below(path, changes)
        if before := self._drop(path):
            self._listed.pop(os.path.dirname(path), None)
            self._store.remove(path)
            changes.append(Change(path, before, None))

    def _forget_below(self, top: str, changes: list[Change]) -> None:
        folders = [top]
        while folders:
            folder = folders.pop()
            for name in list(self._stamps.get(folder, ())):
                folders.append(path := os.path.join(folder, name))
                changes.append(Change(path, self._drop(path), None))
                self._store.remove(path)
            self._stamps.pop(folder, None)
            self._listed.pop(folder, None)

    def _drop(self, path: str) -> Entry | None:
        """Take it out of what is held in memory, and return what it was."""
        folder, name = os.path.split(path)
        if self._stamps.get(folder, {}).pop(name, None) is None:
            return None
        entry = self._store.entry(path)
        self._entries -= 1
        self.unsaved.discard(path)
        if entry and entry.saved:
            self._bytes -= entry.size
        return entry


def _statuses(entries: list[os.DirEntry[str]]) -> Listing:
    listing = {}
    for entry in entries:
        try:
            listing[entry.name] = entry.stat(follow_symlinks=False)
        except FileNotFoundError:
            continue
    return listing


def _is_settled(status: os.stat_result) -> bool:
    return not 0 <= time.time_ns() - status.st_ctime_ns < SETTLED_NS


def _stamp_of(status: os.stat_result) -> int:
    """A folder's stamp in the store is its mode, which this never equals: so each folder is looked into."""
    return hash(_STAMPED(status))


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    for _ in range(LARGEST_FILE // CHUNK + 2):
        if not (chunk := file.read(CHUNK)):
            return
        yield chunk
    raise OSError("It grew too large while it was being copied.")
