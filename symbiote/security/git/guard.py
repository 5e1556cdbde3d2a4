"""Notes the owner's hooks and settings before commands run, and takes out those that appear."""

import asyncio
import json
import logging
import os
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from symbiote.config.files import replace_file
from symbiote.core.tools import ToolError
from symbiote.security.git.settings import is_harmless, parse, render
from symbiote.security.git.survey import Item, Survey, Surveyor
from symbiote.security.stamps import TICK
from symbiote.security.workspace import Workspace

log = logging.getLogger(__name__)

MOST_EMPTY_SEALED = 16
"""Each mount slows the start of a command, and the sweep covers the rest."""
SWEEP_SECONDS = 1


@dataclass
class Baseline:
    """The owner's own, by each of an item's names."""

    hooks: dict[str, str | None]
    configs: dict[str, str | None]
    sealed: list[str]
    """Folders that no command could write in, so that a change there is the owner's."""


class GitGuard:
    def __init__(self, workspace: Workspace, folder: Path) -> None:
        self._workspace = workspace
        self._surveyor, self._roots = Surveyor(workspace), workspace.roots
        self._file, self._marker = folder / "baseline.json", folder / "running"
        self._baseline = Baseline({}, {}, [])
        self._saved: Baseline | None = None
        self._since = 0
        self._running: dict[int, list[str]] = {}
        self._lock = asyncio.Lock()

    @property
    def configs(self) -> dict[str, str | None]:
        """The settings files as the one running command found them. Beside another, that is not known."""
        return self._baseline.configs if len(self._running) == 1 else {}

    def recover(self) -> None:
        """Sweep up after commands that a crash ended."""
        if not self._marker.exists():
            return
        if self._file.exists():
            self._baseline = Baseline(**json.loads(self._file.read_bytes()))
        self._since = self._marker.stat().st_mtime_ns
        try:
            self._sweep()
        except OSError as error:
            log.warning("The repositories could not be checked for hooks that a command left: %s", error)
        self._marker.unlink()

    @asynccontextmanager
    async def around(self, notes: list[str], background: bool) -> AsyncIterator[list[Path]]:
        """Hold this while a command lives. It yields the paths to make read-only, and notes what it takes out."""
        async with self._lock:
            sealed = await asyncio.to_thread(self._begin)
            self._running[id(notes)] = notes
        sweeper = asyncio.create_task(self._keep_sweeping()) if background else None
        try:
            yield sealed
        finally:
            async with self._lock:
                if sweeper:
                    sweeper.cancel()
                try:
                    await self._sweep_for_all()
                finally:
                    del self._running[id(notes)]
                if not self._running:
                    self._marker.unlink(missing_ok=True)

    async def _keep_sweeping(self) -> None:
        took = 0.0
        while True:
            await asyncio.sleep(max(SWEEP_SECONDS, 50 * took))
            async with self._lock:
                start = time.monotonic()
                with suppress(OSError):  # The command is changing files. The last sweep comes once it is dead.
                    await self._sweep_for_all()
                took = time.monotonic() - start

    async def _sweep_for_all(self) -> None:
        removed = await asyncio.to_thread(self._sweep)
        for notes in self._running.values():
            notes += removed

    def _begin(self) -> list[Path]:
        if not self._running:
            self.recover()
        before, self._roots = self._roots, self._workspace.roots
        if before != self._roots:
            self._surveyor = Surveyor(self._workspace)
        survey = self._surveyor.survey()
        # A repository with a mount in it cannot be deleted, which is ordinary work in the workspace.
        listed = sorted(path for path in survey.empty if not path.is_relative_to(self._workspace.root))
        sealed = [*survey.in_use, *listed[:MOST_EMPTY_SEALED]]
        if self._running:
            self._baseline.sealed = []  # A running command could move a folder away from the new one's mount.
            if before != self._roots:  # No running command has the folders that are new, so all there is the owner's.
                self._baseline.hooks |= _by_name(_outside(survey.hooks, before))
                self._baseline.configs |= _by_name(_outside(survey.configs, before))
        else:
            self._since = time.time_ns() - int(TICK * 1e9)
            self._baseline = Baseline(_by_name(survey.hooks), _by_name(survey.configs), [*map(_place, sealed)])
        if self._baseline != self._saved:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            replace_file(self._file, json.dumps(asdict(self._baseline)).encode())
            self._saved = Baseline(**asdict(self._baseline))
        if not self._running:
            self._marker.touch()
        return sealed

    def _sweep(self) -> list[str]:
        """Settings and links first: those that a command added may point at files that are no hooks at all."""
        survey = self._surveyor.survey(self._since)
        notes: list[str] = []
        tried: set[Path] = set()
        while item := self._next_foreign(survey, tried):
            tried.add(item.path)
            try:
                note = self._clean_config(item) if item in survey.configs else self._disable(item.path)
            except (OSError, ToolError) as error:
                note = f"{item.path} could start a program, and could not be cleaned ({error}). Tell the owner."
            if note:
                log.warning("%s", note)
                notes.append(note)
                if item in survey.configs or item.names[0].startswith("link "):
                    survey = self._surveyor.survey(self._since)
        return notes

    def _next_foreign(self, survey: Survey, tried: set[Path]) -> Item | None:
        links = [item for item in survey.hooks if item.names[0].startswith("link ")]
        known = self._baseline
        for items, owners in (links, known.hooks), (survey.configs, known.configs), (survey.hooks, known.hooks):
            for item in items:
                if item.path in tried or any(owners.get(name, False) == item.content for name in item.names):
                    continue
                if items is survey.hooks and {_place(item.path.parent), _place(item.path)} & set(known.sealed):
                    continue
                return item
        return None

    def _clean_config(self, item: Item) -> str | None:
        before = next(filter(None, map(self._baseline.configs.get, reversed(item.names))), "")
        now = None if item.content is None else parse(item.content)
        if now is None:
            note = self._disable(item.path)
            if before:
                self._write(item.path, before)
            return note
        if all(is_harmless(*setting) for setting in now):
            return None
        owners = parse(before) or ()
        if not (foreign := {key for key, value in now if not is_harmless(key, value) and (key, value) not in owners}):
            return None
        kept = [setting for setting in now if setting[0] not in foreign]
        self._write(item.path, render([*kept, *(setting for setting in owners if setting[0] in foreign)]))
        keys = ", ".join(sorted(foreign))
        return f"Took {keys} back out of {item.path}: only the owner may add a git setting that could name a program."

    def _disable(self, path: Path) -> str:
        """Renamed and not deleted, since it may be the owner's, added while a command ran."""
        target = path.with_name(f"{path.name}.disabled")
        while os.path.lexists(target):
            target = target.with_name(f"{path.name}.{time.time_ns()}.disabled")
        _unlock(self._workspace.resolve(path.parent))
        path.rename(target)
        return f"Renamed {path} to {target.name}: only the owner may add what git could run as a program."

    def _write(self, path: Path, text: str) -> None:
        _unlock(self._workspace.resolve(path.parent))
        if path.exists():
            _unlock(self._workspace.resolve(path))
        self._workspace.write_bytes(path, text.encode("utf-8", "surrogateescape"))


def _by_name(items: list[Item]) -> dict[str, str | None]:
    return {name: item.content for item in items for name in item.names}


def _place(path: Path) -> str:
    """Device and inode, which a mount follows."""
    try:
        status = path.lstat()
    except OSError:
        return str(path)
    return f"{status.st_dev}:{status.st_ino}"


def _unlock(path: Path) -> None:
    if not os.access(path, os.W_OK):
        path.chmod(path.stat().st_mode | 0o200)


def _outside(items: list[Item], roots: list[Path]) -> list[Item]:
    return [item for item in items if not any(map(item.path.is_relative_to, roots))]
