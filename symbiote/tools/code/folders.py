"""The folder that each chat's code may keep files in, and whether an outsider's words may be among them."""

import asyncio
import hashlib
import json
import os
import shutil
import stat
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from symbiote.config.files import sync_file
from symbiote.core.erasure import Erasure, Item
from symbiote.core.tools import ToolContext, ToolError
from symbiote.storage.stores import Store

MOST_BYTES = 100 << 20
MOST_FILES = 10_000
KEPT_SECONDS = 7 * 86400
UNTRUSTED, PRIVATE, USERS = "untrusted", "private", "users"


@dataclass(frozen=True)
class Folder:
    """The code sees `files` alone, so it cannot touch the mark beside it."""

    root: Path

    @property
    def files(self) -> Path:
        return self.root / "files"

    @property
    def id(self) -> str:
        return f"code:{self.root.name}"

    def note(self, ctx: ToolContext) -> None:
        if self.root.exists():
            with (self.root / USERS).open("a", encoding="utf-8") as file:
                file.write(json.dumps([ctx.session_id, ctx.audience, ctx.source]) + "\n")

    def users(self) -> list[list[str]]:
        """For each call that has run here: its session, audience and source."""
        found = []
        with suppress(FileNotFoundError):
            for line in (self.root / USERS).read_bytes().splitlines():
                with suppress(ValueError):
                    found.append(json.loads(line))
        return found

    def items(self) -> Iterator[Item]:
        """One for each file, all under the folder's id."""
        audience = next((audience for _, audience, _ in self.users()), "owner")
        for folder, _, names in os.walk(self.files):
            for path in (Path(folder, name) for name in names):
                with suppress(OSError):
                    if stat.S_ISREG(path.lstat().st_mode):
                        text = f"{path.relative_to(self.files)}\n{path.read_bytes().decode(errors='replace')}"
                        label = "the files that code has kept in one chat"
                        yield Item(id=self.id, kind="code folder", text=text, audience=audience, label=label)

    def prepare(self) -> bool:
        """Make it ready for a run, and say if what it holds is untrusted."""
        if self.excess():
            self.clear()
        self.files.mkdir(parents=True, exist_ok=True)
        os.utime(self.root)
        if not any(self.files.iterdir()):
            (self.root / UNTRUSTED).unlink(missing_ok=True)
            (self.root / PRIVATE).unlink(missing_ok=True)
        return (self.root / UNTRUSTED).exists()

    @property
    def private(self) -> bool:
        """Whether code may have kept the owner's private data here."""
        return (self.root / PRIVATE).exists()

    def mark(self, kind: str = UNTRUSTED) -> None:
        """Call before the code gets text of that kind, so that a crash loses no mark."""
        with (self.root / kind).open("wb") as mark:
            sync_file(mark.fileno())

    def excess(self) -> str | None:
        size, count, folders = 0, 0, [str(self.files)]
        while folders:
            try:
                with os.scandir(folders.pop()) as entries:
                    for entry in entries:
                        with suppress(FileNotFoundError):
                            size, count = size + entry.stat(follow_symlinks=False).st_size, count + 1
                        if size > MOST_BYTES or count > MOST_FILES:
                            return f"its folder passed {MOST_BYTES >> 20} MB or {MOST_FILES:,} files, and is emptied"
                        folders += [entry.path] if entry.is_dir(follow_symlinks=False) else []
            except FileNotFoundError:
                continue
            except OSError:
                return "its folder could not be measured, and is emptied"
        return None

    def clear(self) -> None:
        """The mark goes last. Code may have locked its folders."""
        folders = [self.files] if self.files.exists() else []
        for folder in folders:
            folder.chmod(0o700)
            folders += [path for path in folder.iterdir() if not path.is_symlink() and path.is_dir()]
        if folders:
            shutil.rmtree(self.files)
        shutil.rmtree(self.root)


class CodeFolders(Store):
    """Code may build any of its files from any other, so a folder is forgotten as a whole."""

    def __init__(self, root: Path) -> None:
        self._root = root.resolve()
        self._busy: set[Folder] = set()
        self._clearing = asyncio.Lock()
        self._next_tidy = 0.0

    @asynccontextmanager
    async def hold(self, ctx: ToolContext) -> AsyncIterator[Folder]:
        """In a shared chat, each person has a folder of their own."""
        person = "" if ctx.sender.is_owner else ctx.sender.id
        folder = self._folder(ctx.session_id, person)
        async with self._clearing:
            if folder in self._busy:
                raise ToolError("Code is running in this chat already, and cannot call execute_code itself.")
            self._busy.add(folder)
        try:
            yield folder
        finally:
            self._busy.remove(folder)
            with suppress(OSError):  # A full disk must not hide the call's result.
                folder.note(ctx)

    def items(self) -> Iterable[Item]:
        return (item for folder in self._idle() for item in folder.items())

    async def derived(self, erasure: Erasure) -> set[str]:
        found = (each.id for each in self._idle() if any(source in erasure.ids for _, _, source in each.users()))
        return await asyncio.to_thread(set, found)

    async def erase(self, erasure: Erasure) -> None:
        await self._clear(lambda folder: folder.id in erasure.ids)

    async def delete_chat(self, session_id: str) -> None:
        owners = self._folder(session_id, "")
        await self._clear(lambda folder: folder == owners or any(each[0] == session_id for each in folder.users()))

    async def clear(self) -> None:
        await self._clear(lambda folder: True)

    async def tidy(self) -> None:
        if time.time() >= self._next_tidy:
            self._next_tidy = time.time() + 3600
            await self._clear(lambda folder: folder.root.stat().st_mtime < time.time() - KEPT_SECONDS)

    def _folder(self, session_id: str, person: str) -> Folder:
        return Folder(self._root / hashlib.sha256(ascii((session_id, person)).encode()).hexdigest()[:32])

    def _idle(self) -> set[Folder]:
        return set(map(Folder, self._root.glob("*"))) - self._busy

    async def _clear(self, goes: Callable[[Folder], bool]) -> None:
        async with self._clearing:
            for folder in filter(goes, self._idle()):
                await asyncio.to_thread(folder.clear)
