"""Which files may hold an outsider's words. The intent is on disk before the change, so a crash loses no label."""

import asyncio
import logging
import os
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from symbiote.core.tools import ToolError
from symbiote.security.git.pushed import PushRecords
from symbiote.security.label_index import LabelIndex, Touch
from symbiote.security.label_scan import scan
from symbiote.security.stamps import TICK, changed_at, identity_of, key_of, path_of, stamp_of
from symbiote.security.workspace import Workspace
from symbiote.storage.system import Exposure, Label, System

__all__ = ["TICK", "FileTaint", "Watch", "changed_at", "identity_of", "key_of", "path_of", "stamp_of"]

log = logging.getLogger(__name__)

MOST_SCANNED = 200_000
_COMMANDS = "commands"
_PROVISIONAL = "provisional"
"""The exposure of commands that are clean so far. It counts only after a crash, which hides what they went on to do."""


@dataclass(eq=False)
class Watch:
    """One command, as the labels see it."""

    tainted: bool
    untrusted: bool = False
    """It used the network, opened a labelled file, or could have listed a labelled name."""
    network: bool = False
    used_label: bool = False
    """It read a labelled file that is not its own work, or may have."""
    on_use: Callable[[], None] | None = None
    started: int = 0
    beside_exposed: bool = False
    """It ran beside another command whose files get labels."""
    own: set[str] = field(default_factory=set)
    """The keys of the labels that its own files got while it ran."""
    git_configs: Mapping[str, str | None] = field(default_factory=dict)
    """The repositories' settings files, by path, as they were when it began."""

    @property
    def exposed(self) -> bool:
        return self.tainted or self.untrusted


class FileTaint:
    def __init__(self, system: System, workspace: Workspace) -> None:
        self._system = system
        self._workspace = workspace
        self._running: set[Watch] = set()
        self._lock = asyncio.Lock()
        self._index: LabelIndex | None = None
        self._provisional = False
        self._complete = True
        self._started = time.time_ns()

    @property
    def any_labelled(self) -> bool:
        return bool(self._system.rows(Label)) or self._since is not None

    def mark(self, path: str | Path) -> None:
        """Label a file, best before it is written. Call this on the event loop."""
        real = self._workspace.resolve(path)
        if self._workspace.is_persona(real):
            return
        self._system.put(Label(key_of(real), identity_of(real)))
        for watch in self._running:
            watch.own.discard(key_of(real))
        if self._running:
            self._record_running()
            self._catch_up()

    def untrusted(self, path: str | Path) -> bool:
        """A folder is untrusted if a file below it is, since names are words too."""
        real, labels = self._workspace.resolve(path), self._system.rows(Label)
        if self._workspace.is_persona(real):
            return False
        if real.is_dir():
            below = key_of(real).rstrip("/") + "/"
            return self._since is not None or any(
                f"{key}/".startswith(below) and os.path.lexists(path_of(key)) for key in labels
            )
        if not (identity := identity_of(real)):
            return False
        if key_of(real) in labels or any(label.identity == identity for label in labels.values()):
            return True
        return self._since is not None and changed_at(real.lstat()) >= self._since

    @asynccontextmanager
    async def changing(self, path: str | Path, *, tainted: bool, whole: bool) -> AsyncIterator[None]:
        """Hold this while changing a file. Changes take turns, so that none undoes another or its label."""
        if not self._running:
            await self.refresh()
        async with self._lock:
            real = self._workspace.resolve(path)
            before = not real.is_dir() and self.untrusted(real)
            labelled = tainted or (before and not whole)
            if labelled:
                self.mark(real)
                await self._system.sync()
            try:
                yield
            except ToolError:
                if not before:
                    self._system.remove(Label, key_of(real))
                raise
            if labelled:
                self.mark(real)
            else:
                self._system.remove(Label, key_of(real))

    async def begin(self, watch: Watch) -> None:
        """Call before a command starts, and `end` once it is dead."""
        await self.refresh()
        async with self._lock:
            self._catch_up()
            watch.started = time.time_ns()
            self._running.add(watch)
            if not self._complete or (self._index and self._index.blind()):
                watch.untrusted = watch.used_label = True
            self._spread()
            if watch.exposed or watch.network or self._system.rows(Label) or watch.beside_exposed:
                self._record_running()
                await asyncio.gather(self._system.sync(), asyncio.sleep(TICK))

    async def end(self, watch: Watch) -> None:
        self._catch_up()
        self._running.discard(watch)
        await self._refresh({watch})

    def connected(self, watch: Watch) -> None:
        """Call before the command's connection opens."""
        watch.untrusted = True
        self._spread()

    def used_label(self, watch: Watch) -> bool:
        """Up to this instant: the kernel has reported a read by the time that it returns."""
        self._catch_up()
        return watch.used_label

    def printed(self, watch: Watch, output: str) -> None:
        """Call with what is shown of a command's output."""
        if not watch.untrusted and self._index and self._index.holds_link_target(output):
            watch.untrusted = True

    async def refresh(self) -> None:
        """Label what commands have changed, follow moved files, and drop the labels of deleted ones."""
        await self._refresh(set())

    def watch_anew(self) -> None:
        """The folders have changed. What running commands opened in between went unreported."""
        self.close()
        self._catch_up()
        if self._index and self._running:
            self._touched("read", "")

    def close(self) -> None:
        if self._index:
            self._index.close()
            self._index = None

    async def _refresh(self, ended: set[Watch]) -> None:
        labels = self._system.rows(Label)
        if not labels and not self._system.rows(Exposure):
            return
        async with self._lock:
            if not self._provisional and (left := self._system.rows(Exposure).get(_PROVISIONAL)):
                self.expose(left.since)
                self._system.remove(Exposure, _PROVISIONAL)
            index = await self._current_index()
            since, running = self._since, set(self._running)
            changed = set(index.changed)
            suspects = dict(labels) if index.unchecked else index.labels_among(changed)
            if since is not None or suspects:
                found, self._complete = await asyncio.to_thread(
                    scan, self._workspace, suspects, since, index.folders, changed, MOST_SCANNED
                )
                for watch in ended:
                    if self._complete and not running and since == watch.started:
                        await self._spare_push_records(watch, found)
                self._store(found, suspects, running | self._running | ended)
                index.watch(found)
            if not self._complete:
                return
            index.checked()
            if not any(watch.exposed for watch in running | self._running):
                self._system.remove(Exposure, _COMMANDS)
            if not running and not self._running:
                index.changed -= changed
                self._system.remove(Exposure, _PROVISIONAL)
                self._provisional = False

    async def _spare_push_records(self, watch: Watch, found: dict[str, str]) -> None:
        """Take them out of what this command changed, or one push would make the owner's checkout untrusted."""
        if not watch.network or watch.tainted or watch.used_label or watch.beside_exposed:
            return
        labels = self._system.rows(Label)

        def labelled(path: Path) -> bool:
            return key_of(path) in found or key_of(path) in labels

        # The earlier settings of a labelled repository vouch for nothing.
        configs = {name: text for name, text in watch.git_configs.items() if key_of(Path(name)) not in labels}
        changed = [path_of(key) for key in found if "/.git/" in key and key not in labels]
        for path in await asyncio.to_thread(PushRecords(self._workspace, configs, labelled).among, changed):
            del found[key_of(path)]

    def _store(self, found: dict[str, str], suspects: dict[str, Label], watches: set[Watch]) -> None:
        labels = self._system.rows(Label)
        new = {key for key in found if key not in labels}
        if rows := [Label(key, now) for key, now in found.items() if key in new or labels[key].identity != now]:
            self._system.put(*rows)
        if self._complete:
            # A label with no identity is waiting for its file.
            self._system.remove(Label, *(key for key, old in suspects.items() if key not in found and old.identity))
        for watch in watches:
            # Until now nothing reported the opening of these files.
            if watch.beside_exposed and (new or not self._complete):
                watch.untrusted = True
                self.expose(watch.started)
            watch.own |= new

    async def _current_index(self) -> LabelIndex:
        if self._index:
            self._catch_up()
        if not self._index or self._index.stale:
            index = LabelIndex(self._workspace, self._system.rows(Label), self._touched)
            await asyncio.to_thread(index.watch, list(self._system.rows(Label)))
            self.close()
            index.listen()
            self._index = index
            self._catch_up()
        return self._index

    def _catch_up(self) -> None:
        if not self._index and self._system.rows(Label):
            self._index = LabelIndex(self._workspace, self._system.rows(Label), self._touched)
            self._index.listen()
        if self._index:
            self._index.catch_up()
            if self._running and self._index.blind():
                self._touched("read", "")

    def _touched(self, touch: Touch, key: str) -> None:
        """The kernel does not say which process it was, so it counts for every running command."""
        for watch in self._running:
            watch.untrusted = True
            if touch == "read" and key not in watch.own:
                if key and watch.network and not watch.used_label:
                    log.info("The untrusted file %s was read, by any program, while a command had network.", key)
                _use(watch)
        self._spread()

    def _spread(self) -> None:
        for watch in self._running:
            if watch.exposed:
                self.expose(watch.started)
            others = self._running - {watch}
            watch.beside_exposed |= any(other.exposed for other in others)
            # What such a command plants has no label until the next scan.
            if watch.network and any(other.tainted or other.used_label for other in others):
                _use(watch)

    def _record_running(self) -> None:
        if not self._provisional:
            self._system.put(Exposure(_PROVISIONAL, min(watch.started for watch in self._running)))
            self._provisional = True

    @property
    def _since(self) -> int | None:
        return exposed_since(self._system, self._started)

    def expose(self, since: int) -> None:
        known = self._system.rows(Exposure).get(_COMMANDS)
        if not known or since < known.since:
            self._system.put(Exposure(_COMMANDS, since))


def exposed_since(system: System, started: int) -> int | None:
    """From when on a changed file counts as labelled, if at all. `started` is when this run of the daemon began."""
    rows, now = list(system.rows(Exposure).values()), time.time_ns()
    return min((row.since for row in rows if row.key != _PROVISIONAL or not started <= row.since <= now), default=None)


def _use(watch: Watch) -> None:
    if not watch.used_label:
        watch.used_label = True
        if watch.on_use:
            watch.on_use()
