"""Decides whose change each change is, by looking before and after each call. It blocks, and one thread uses it."""

import logging
import os
import sqlite3
import time
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from symbiote.core.errors import NotFound, StorageError
from symbiote.security.checkpoints.changes import Change, Checkpoint, Turn, Undone, same
from symbiote.security.checkpoints.restore import Restorer
from symbiote.security.checkpoints.review import Reviewed, review
from symbiote.security.checkpoints.scanner import IsUntrusted, Scanner
from symbiote.security.checkpoints.store import CheckpointStore, Watch
from symbiote.security.descent import is_within
from symbiote.security.workspace import Workspace

log = logging.getLogger(__name__)
T = TypeVar("T")

FRESH_SECONDS = 1.0  # For so long, the look after one of a turn's commands serves as the look before its next.
CRASH_SECONDS = 30  # A call died within this time of when it was last known to be running.
MOST_MOUNTS = 100
SMALL_FOLDER_ENTRIES, SMALL_FOLDER_BYTES = 10_000, 200_000_000


class Recorder:
    def __init__(self, path: Path, workspace: Workspace, is_untrusted: IsUntrusted) -> None:
        self._path, self._workspace, self._is_untrusted = path, workspace, is_untrusted
        self._groups = str(workspace.groups)
        self._store: CheckpointStore | None = None
        self._scanner: Scanner | None = None
        self.watches: dict[str, Watch] = {}
        self._roots: list[Path] = []
        self._everything: tuple[str, ...] = ()
        self._looked: tuple[str, str, float] = ("", "", 0)
        """The session and the turn or call for which all files were last looked at, and when."""
        self.untold: set[str] = set()
        """The sessions that may be owed a notice."""
        self.recovered = False
        self.grown = False
        """Whether anything has been copied since the store was pruned."""
        self._restored: dict[str, bool] = {}
        """During an undo, whether each file that it has put back is untrusted."""

    def transact(self, work: Callable[["Recorder"], T]) -> T:
        """Every other method is called through this one."""
        try:
            if self._store is None:
                self._store = CheckpointStore(self._path)
                with self._store.db:
                    self._recover()
            with self._store.db:
                return work(self)
        except (sqlite3.Error, OSError) as error:
            self.close()  # What is held in memory is ahead of what was committed.
            if getattr(error, "sqlite_errorcode", 0) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                log.error("The checkpoints are damaged, and start afresh.")
                self._path.unlink(missing_ok=True)
            raise StorageError(f"The checkpoints in {self._path.parent} cannot be used: {error}.") from error

    def close(self) -> None:
        if self._store:
            self._store.db.close()
        self._store, self._scanner, self._looked = None, None, ("", "", 0)

    @property
    def store(self) -> CheckpointStore:
        assert self._store
        return self._store

    @property
    def scanner(self) -> Scanner:
        if self._scanner is None:
            self._scanner = Scanner(self.store, self._workspace, self._label)
        return self._scanner

    def begin(self, call_id: str, turn: Turn, path: Path | None, tainted: bool) -> None:
        """Before a call that may change this path, or with none, anything."""
        tops = (_first_missing(path),) if path else self._all_tops()
        if path:
            self._look(tops)
        elif not self._is_fresh(turn.session_id, turn.id, call_id):
            self._look(tops)
            self._looked = turn.session_id, call_id, time.monotonic()
        watch = Watch(call_id, turn, tops, tainted)
        self.store.add_watch(watch)
        self.watches[call_id] = watch

    def end(self, call_id: str, *, goes_on: bool = False, killed: bool = False) -> None:
        """After the call. If it left a command that `goes_on`, call this again when that has ended."""
        if not (watch := self.watches.pop(call_id, None)):
            return
        if goes_on:
            self.watches[call_id] = watch._replace(background=True)
            self.store.add_watch(self.watches[call_id])
            self.expire_look()
            return
        self._look(watch.tops, watch._replace(background=watch.background and killed))
        if watch.tops == self._everything and not watch.background:
            self._looked = watch.turn.session_id, watch.turn.id, time.monotonic()
        self.store.remove_watch(watch)

    def unsaved(self, session_id: str, call_id: str) -> list[Path]:
        if not self._is_fresh(session_id, self._looked[1]):
            self._look(self._all_tops())
            self._looked = session_id, call_id, time.monotonic()
        root = self._workspace.root
        inside = {path for path in self.scanner.unsaved if is_within(path, str(root))}
        outside, tops = self.scanner.unsaved - inside, self._all_tops()
        folders = [
            folder
            for folder in self._workspace.folders
            if str(folder) not in tops or any(is_within(path, str(folder)) for path in outside)
        ]
        paths = set(map(Path, inside))
        while len(paths) > MOST_MOUNTS:
            deepest = max(len(path.parts) for path in paths)
            paths = {path.parent if len(path.parts) == deepest else path for path in paths}
        return sorted(path for path in paths if paths.isdisjoint(path.parents) and not path.is_symlink()) + folders

    def can_keep(self, path: Path) -> bool:
        self._look([str(path)])
        return str(path) not in self.scanner.unsaved

    def expire_look(self) -> None:
        self._looked = ("", "", 0)

    def tell(self, session_id: str) -> dict[int, list[Change]]:
        """What tainted calls have destroyed since the last time that this was asked, by checkpoint."""
        found = {}
        for watch in self.watches.values():
            if watch.background and watch.tainted and watch.turn.session_id == session_id:
                self._look(watch.tops)
        for number, session in self.store.untold():
            if session == session_id:
                found[number] = [change for change in self.store.changes(number, only_untold=True) if change.destroys]
                self.store.mark_told(number)
        self.untold.discard(session_id)
        return {number: changes for number, changes in found.items() if changes}

    def listing(self, session_id: str | None, runs: Container[str]) -> list[Checkpoint]:
        return [each for each in self.store.checkpoints() if self._is_of(each, session_id, runs)]

    def choose(self, number: int | None, session_id: str | None, request: str, runs: Container[str] = ()) -> Checkpoint:
        """A request that is made again after a crash gets the same checkpoint, and not the one before it."""
        number = self.store.undone_by(request) or number
        for each in self.store.checkpoints():
            if each.id == number:
                return each
            if number is None and each.session_id and not each.undone and self._is_of(each, session_id, runs):
                return each
        if number is not None:
            raise NotFound(f"There is no checkpoint {number}. Old ones are dropped.")
        raise NotFound("There is nothing to undo in this chat." if session_id else "There is nothing to undo.")

    def calls_of(self, number: int) -> list[str]:
        """The calls of that checkpoint's turn that are still running."""
        turn = self.store.turn_of(number)
        return [watch.id for watch in self.watches.values() if watch.turn == turn]

    def untrusted_to_restore(self, number: int) -> list[str]:
        changes = [change for change in self.store.changes(number) if change.before and change.before.untrusted]
        self._look(change.path for change in changes)
        return [change.path for change in changes if same(self.store.entry(change.path), change.after)]

    def review(self, number: int) -> tuple[Checkpoint, list[Reviewed]]:
        checkpoint, changes = self.choose(number, None, ""), self.store.changes(number)
        self._look(_tops(changes))
        return checkpoint, review(self.store, changes)

    def undo(self, number: int, request: str) -> Undone:
        changes, result = self.store.changes(number), Undone(number)
        tops = _tops(changes)
        self._look(tops)
        self.store.mark_undone(number, request)
        self.store.db.commit()  # What is about to be replaced has a copy that outlasts a crash.
        Restorer(self.store, self._workspace, self.scanner.roots, result).run(changes)
        self._restored = {path: path in result.untrusted for path in result.restored}
        try:
            done = [change for top in tops for change in self.scanner.scan(top)]
        finally:
            self._restored = {}
        if done:
            result.redo = self.store.record(Turn(request, ""), done, tainted=False)
        self.expire_look()
        return result

    def still_running(self) -> None:
        for watch in self.watches.values():
            self.store.add_watch(watch)

    def prune(self) -> None:
        self.store.prune()
        self.grown = False

    def _is_of(self, checkpoint: Checkpoint, session_id: str | None, runs: Container[str]) -> bool:
        return session_id in (None, checkpoint.session_id) or self.store.turn_of(checkpoint.id).id in runs

    def _label(self, path: str, status: os.stat_result) -> bool:
        return self._restored[path] if path in self._restored else self._is_untrusted(path, status)

    def _is_fresh(self, session_id: str, *names: str) -> bool:
        session, name, when = self._looked
        same = session == session_id and name in names and self._roots == self._workspace.roots
        return same and time.monotonic() - when < FRESH_SECONDS

    def _all_tops(self) -> tuple[str, ...]:
        """The workspace, and those of the owner's folders that are small enough to copy in passing."""
        if self._roots != self._workspace.roots:
            root, self._roots = self._workspace.root, self._workspace.roots
            others = (str(each) for each in self._workspace.roots if each != root and _is_small(each))
            self._everything = (str(root), *others)
            self.expire_look()
        return self._everything

    def _look(self, tops: Iterable[str], ending: Watch | None = None) -> None:
        """A change goes to the call that has just ended, else to those that are running, else it is the owner's.

        Calls that overlap cannot be told apart for sure, so a tainted one also answers for all that was destroyed.
        A write still answers for its own file when a command ends beside it.
        """
        changes = [change for top in tops for change in self.scanner.scan(top)]
        self.grown |= bool(changes)
        if ending:
            self._credit(ending, changes)
        for watch in self.watches.values():
            if not ending or ending.background or ending.tops == self._everything != watch.tops:
                self._credit(watch, changes)
            elif watch.tainted and not ending.tainted:
                self._credit(watch, [change for change in changes if change.destroys])

    def _credit(self, watch: Watch, changes: list[Change]) -> None:
        changes = [change for change in changes if any(is_within(change.path, top) for top in watch.tops)]
        # The sandbox makes this folder, to mount it read-only.
        changes = [change for change in changes if change.before or change.path != self._groups]
        if watch.background and not watch.tainted:
            # Beside a server that runs for hours, an edit is likely the owner's. Undoing a removal loses nothing.
            changes = [change for change in changes if not change.after]
        if changes:
            self.store.record(watch.turn, changes, watch.tainted)
            if watch.tainted:
                self.untold.add(watch.turn.session_id)

    def _recover(self) -> None:
        """Take the look that was owed to the calls that a crash cut short."""
        cut = [(watch, alive) for watch, alive in self.store.watches() if watch.id not in self.watches]
        changes = [
            change for top in {top for watch, _ in cut for top in watch.tops} for change in self.scanner.scan(top)
        ]
        for watch, alive in cut:
            died = (alive + CRASH_SECONDS) * 1e9
            self._credit(watch, [each for each in changes if not each.after or each.after.modified < died])
            self.store.remove_watch(watch)
        self.untold = {session for _, session in self.store.untold()}
        self.recovered = True


def _tops(changes: list[Change]) -> list[str]:
    paths = {change.path for change in changes}
    return [path for path in paths if os.path.dirname(path) not in paths]


def _first_missing(path: Path) -> str:
    """A write also makes the folders above its file."""
    while not path.parent.exists():
        path = path.parent
    return str(path)


def _is_small(root: Path) -> bool:
    entries = size = 0
    for folder, below, files in os.walk(root):
        entries += len(below) + len(files)
        if entries > SMALL_FOLDER_ENTRIES:
            return False
        for name in files:
            with suppress(OSError):
                size += os.lstat(os.path.join(folder, name)).st_size
    return size <= SMALL_FOLDER_BYTES
