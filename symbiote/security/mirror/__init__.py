"""Keeps the persona files and skills in the database, and gives them to the machine that serves it.

They stay ordinary files, which anything may edit. With the back end of files, all of this does nothing.
"""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import replace

from symbiote.config.files import replace_file
from symbiote.config.load import Config
from symbiote.core.errors import StorageError
from symbiote.core.text import shorten
from symbiote.core.tools import ToolError
from symbiote.security.file_taint import FileTaint
from symbiote.security.mirror.machines import arrive, belongings, last_machine, still_lacking
from symbiote.security.mirror.plan import Agreed, Plan, plan
from symbiote.security.mirror.rows import BLOBS, TABLE, StoredFile
from symbiote.security.mirror.tree import Scan, Tree
from symbiote.security.stamps import key_of, path_of
from symbiote.storage.interface import Storage
from symbiote.storage.system import Label, open_system

log = logging.getLogger(__name__)

CONFLICTS = "conflicts"
POLL_SECONDS = 1
AT_ONCE = 32


class Mirror:
    def __init__(self, config: Config, storage: Storage, taint: FileTaint) -> None:
        self._config, self._storage, self._taint = config, storage, taint
        self._table, self._blobs, self._system = storage.table(TABLE), storage.blobs(BLOBS), open_system(storage)
        self._tree = Tree(config.home.workspace.resolve())
        self._agreed: Agreed | None = None
        self._scan = Scan()
        self._unwritten: dict[str, str] = {}
        self._saving = asyncio.Lock()

    async def open(self) -> None:
        """Call once the storage has started, and before anything reads the files or their labels."""
        if not self._config.settings.storage.url:
            return
        agreed, stored = Agreed.load(self._storage.local), dict(self._table.rows(StoredFile))
        arrive(self._table, self._system, self._taint, agreed.machine, self._tree.root)
        await self._taint.refresh()  # Else what is written next would pass for the work of a command that was cut.
        found = await asyncio.to_thread(plan, self._tree, stored, agreed.versions)
        written = {row.key for row in found.take if not row.deleted}
        # Without a note of what was agreed, any file under such a name may be an old copy of the planted one.
        suspect = set(written) if agreed.versions else {*written, *found.here}
        suspect |= {key for key, row in stored.items() if not row.deleted and found.here.get(key) == row.version}
        untrusted = [key for key in suspect if key in stored and stored[key].untrusted]
        self._label(untrusted)
        await self._system.sync()
        await asyncio.to_thread(self._take, found)
        self._label([key for key in written if key_of(self._tree.path(key)) in self._system.rows(Label)])
        # What differs from this is a change made here. So a file that could not be written is not one.
        versions = {key: row.version for key, row in stored.items() if not row.deleted}
        for key in self._unwritten:
            versions.pop(key, None)
            if key in found.here:
                versions[key] = found.here[key]
        self._agreed = Agreed(machine=agreed.machine, versions=versions)
        await self._save(self._agreed, first=True)

    async def save(self) -> None:
        """Commit what has changed here. What fails is left for the next time."""
        if self._agreed:
            try:
                await asyncio.shield(self._save(self._agreed))
            except (StorageError, OSError) as error:
                log.debug("The persona files and skills are not saved yet. %s", error)

    async def watch(self) -> None:
        """For what the daemon does not change itself, as with an editor. Many files are looked at less often."""
        while self._agreed:
            await asyncio.sleep(POLL_SECONDS * (1 + len(self._scan.stamps) / 250))
            await self.save()

    async def close(self) -> None:
        with suppress(TimeoutError):  # The database is away. The next start finds the edits.
            await asyncio.wait_for(self.save(), 2)

    def lacks(self) -> list[str]:
        """What the machines that served before had, and this one has not."""
        machine = last_machine(self._table) if self._agreed else None
        return list(machine.lacks) if machine else []

    def left_out(self) -> list[str]:
        """What differs between the disk and the database for good, each with the reason."""
        reasons = self._scan.left_out | self._unwritten
        return [f"{shorten(key, 200)}: {reason}" for key, reason in list(reasons.items())[:20]]

    def problems(self) -> list[str]:
        """They name no file, since the model may read them and an outsider may have chosen a name."""
        found, conflicts = [], self._config.home.root / CONFLICTS
        if count := len(self._scan.left_out | self._unwritten):
            found.append(f"{count} of the persona files and skills' files are not in step with the database.")
        if self._agreed and any(conflicts.glob("*")):
            found.append(
                "Persona files or skills were changed both here and on another machine. The database's are in use, "
                f"and this machine's are in {conflicts}. Take what you need, and delete that folder."
            )
        return found

    def _label(self, keys: list[str]) -> None:
        for key in keys:
            with suppress(ToolError):  # It lies behind a link, and is not written.
                self._taint.mark(self._tree.path(key))

    def _untrusted(self, key: str) -> bool:
        try:
            return self._taint.untrusted(self._tree.path(key))
        except (ToolError, OSError):
            return True

    def _take(self, found: Plan) -> None:
        aside = self._config.home.root / CONFLICTS / time.strftime("%Y-%m-%d-%H%M%S")
        for row in found.take:
            try:
                if row.key in found.conflicts:
                    (copy := aside / path_of(row.key)).parent.mkdir(parents=True, exist_ok=True)
                    replace_file(copy, found.conflicts[row.key])
                if row.deleted:
                    self._tree.remove(row.key)
                elif (data := self._blobs.get(row.digest)) is None:
                    self._unwritten[row.key] = "its content is missing from the database"
                else:
                    self._tree.write(row, data)
            except OSError as error:
                self._unwritten[row.key] = f"it cannot be written here ({error.strerror})"

    def _look(self) -> tuple[Scan, dict[str, tuple[StoredFile, bytes]], tuple[str, ...]]:
        scan = self._tree.scan()
        touched = [key for key, stamp in scan.stamps.items() if not stamp or stamp != self._scan.stamps.get(key)]
        return scan, self._tree.read(scan, touched), belongings(self._config)

    async def _save(self, agreed: Agreed, first: bool = False) -> None:
        async with self._saving:
            scan, touched, has = await asyncio.to_thread(self._look)
            stored, rows = self._table.rows(StoredFile), list[StoredFile]()
            for key, (row, _) in touched.items():
                row.untrusted = self._untrusted(key)
                same = key in stored and stored[key].version == row.version
                if row.version != agreed.versions.get(key) or (same and stored[key].untrusted != row.untrusted):
                    rows.append(row)
            for start in range(0, len(rows), AT_ONCE):
                await asyncio.gather(*(self._blobs.put(touched[row.key][1]) for row in rows[start : start + AT_ONCE]))
            gone = [key for key in agreed.versions if key not in scan.stamps and not scan.hides(key)]
            rows += [replace(stored[key], deleted=True) for key in gone if key in stored]
            if machine := last_machine(self._table):
                now = replace(machine, has=has, lacks=still_lacking(machine, has, self._config))
                if now != machine:
                    self._table.put(now)
                    await self._table.sync()
            if rows or first:
                await self._commit(agreed, rows)
            self._scan = scan

    async def _commit(self, agreed: Agreed, rows: list[StoredFile]) -> None:
        if rows:
            self._table.put(*rows)
        await self._table.sync()
        for row in rows:
            self._unwritten.pop(row.key, None)
            if row.deleted:
                del agreed.versions[row.key]
            else:
                agreed.versions[row.key] = row.version
        await asyncio.to_thread(agreed.save, self._storage.local)
        used = {row.digest for row in self._table.rows(StoredFile).values() if not row.deleted}
        self._blobs.remove(set(await asyncio.to_thread(self._blobs.names)) - used)
