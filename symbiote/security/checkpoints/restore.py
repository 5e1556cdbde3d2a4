"""Puts files back as they were, through no link."""

import errno
import os
import stat
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from symbiote.config.files import Draft
from symbiote.security.checkpoints.changes import Change, Entry, Undone, same
from symbiote.security.checkpoints.store import CheckpointStore
from symbiote.security.descent import NO_FOLLOW, parent_of
from symbiote.security.workspace import Workspace

_CHANGED_SINCE = (errno.ENOTEMPTY, errno.ENOTDIR, errno.ELOOP, errno.EEXIST, errno.EISDIR)


@dataclass
class Restorer:
    store: CheckpointStore
    workspace: Workspace
    roots: Sequence[str]
    result: Undone

    def run(self, changes: list[Change]) -> None:
        """The store must know each path as it is now. Running it twice does no more than running it once."""
        todo = [change for change in changes if self._is_due(change)]
        # The order lets a locked folder be entered, a folder be emptied, and a parent be there for its files.
        todo = [change for change in todo if self._try(self._unlock, change)]
        todo = [change for change in reversed(todo) if self._try(self._clear, change)][::-1]
        todo = [change for change in todo if self._try(self._create, change)]
        todo = [change for change in reversed(todo) if self._try(self._set_folder_mode, change)][::-1]
        for change in todo:
            (self.result.restored if change.before else self.result.removed).append(change.path)
            if change.before and change.before.untrusted:
                self.result.untrusted.add(change.path)

    def _is_due(self, change: Change) -> bool:
        path, before, after = change
        now = self.store.entry(path)
        if same(now, before):
            return False
        if not same(now, after):
            self.result.kept.append(path)
        elif cause := change.lacks_copy(now):
            self.result.failed[path] = cause
        else:
            return True
        return False

    def _try(self, step: Callable[[Change], None], change: Change) -> bool:
        try:
            step(change)
        except OSError as error:
            if error.errno in _CHANGED_SINCE:
                self.result.kept.append(change.path)
            else:
                self.result.failed[change.path] = error.strerror or str(error)
            return False
        return True

    def _unlock(self, change: Change) -> None:
        if change.after and change.after.is_folder and change.after.mode & stat.S_IRWXU != stat.S_IRWXU:
            self._chmod(change.path, change.after.mode | stat.S_IRWXU)

    def _clear(self, change: Change) -> None:
        path, before, after = change
        if not after or (before and _kind(before) == _kind(after) != stat.S_IFLNK):
            return
        with self._writable_parent(path) as (folder, name):
            if after.is_folder:
                os.rmdir(name, dir_fd=folder)
            else:
                os.unlink(name, dir_fd=folder)

    def _create(self, change: Change) -> None:
        path, before, after = change
        if not before or (before.is_folder and after and after.is_folder):
            return
        with self._writable_parent(path, create=True) as (folder, name):
            if before.is_folder:
                if not _is_folder(name, folder):
                    os.mkdir(name, stat.S_IRWXU, dir_fd=folder)
            elif _kind(before) == stat.S_IFLNK:
                os.symlink(os.fsdecode(b"".join(self.store.load(before.content))), name, dir_fd=folder)
            elif after and after.mode == before.mode and self.workspace.is_persona(Path(path)):
                self._write_persona(name, folder, before)
            else:
                with Draft(Path(name).parent, dir_fd=folder) as draft:
                    draft.file.writelines(self.store.load(before.content))
                    if sys.platform != "win32":
                        os.fchmod(draft.file.fileno(), before.mode & 0o777)
                    draft.commit(Path(name), before.modified / 1e9)

    def _write_persona(self, name: str, folder: int | None, entry: Entry) -> None:
        """A rename would take the file out from under the read-only mount of a running command."""
        with open(os.open(name, os.O_WRONLY | NO_FOLLOW, dir_fd=folder), "wb") as file:
            file.writelines(self.store.load(entry.content))
            file.truncate()

    def _set_folder_mode(self, change: Change) -> None:
        if change.before and change.before.is_folder:
            self._chmod(change.path, change.before.mode)

    def _chmod(self, path: str, mode: int) -> None:
        if sys.platform == "win32":
            return
        with parent_of(path, self.roots) as (folder, name):
            try:
                descriptor = os.open(name, os.O_DIRECTORY | NO_FOLLOW, dir_fd=folder)
            except PermissionError as locked:
                try:
                    os.chmod(name, stat.S_IMODE(mode), dir_fd=folder, follow_symlinks=False)
                except (NotImplementedError, ValueError):  # An old C library cannot promise not to follow a link.
                    raise locked from None
            else:
                try:
                    os.fchmod(descriptor, stat.S_IMODE(mode))
                finally:
                    os.close(descriptor)

    @contextmanager
    def _writable_parent(self, path: str, create: bool = False) -> Iterator[tuple[int | None, str]]:
        with parent_of(path, self.roots, create) as (folder, name):
            if folder is None or (mode := os.fstat(folder).st_mode) & stat.S_IWUSR:
                yield folder, name
                return
            os.chmod(folder, stat.S_IMODE(mode) | stat.S_IWUSR)
            try:
                yield folder, name
            finally:
                os.chmod(folder, stat.S_IMODE(mode))


def _kind(entry: Entry) -> int:
    return stat.S_IFMT(entry.mode)


def _is_folder(name: str, folder: int | None) -> bool:
    try:
        return stat.S_ISDIR(os.stat(name, dir_fd=folder, follow_symlinks=False).st_mode)
    except FileNotFoundError:
        return False
