"""Carries forgetting to what a machine keeps beside the database's cache, though it did not serve at the time.

The words cannot travel, since they are what must go. So the database only says that something was forgotten, and a
machine that has missed it drops all that could hold a copy.
"""

import asyncio
import json
import os
import shutil
from contextlib import suppress
from dataclasses import dataclass

from symbiote.config.files import replace_file
from symbiote.config.load import Config
from symbiote.core.erasure import Erasure
from symbiote.core.inbound import new_id
from symbiote.memory.replica import drop_forgotten
from symbiote.storage.files.jsonl import writing
from symbiote.storage.interface import Row, Storage
from symbiote.storage.local import CODE
from symbiote.storage.stores import Store
from symbiote.storage.system import Forget, open_system
from symbiote.tools.code.folders import CodeFolders

ANYTHING, WORDS = "anything", "words"


@dataclass
class LastForgetting(Row, name="forgetting.last"):
    """Of ANYTHING, a deleted chat too, or of WORDS that a log may quote."""

    mark: str


class Forgettings(Store):
    """It is the last of the stores, so a new mark says that the others are done."""

    def __init__(self, config: Config, storage: Storage) -> None:
        self._logs, self._storage = config.home.logs, storage
        self._table, self._note = storage.table("forgettings"), storage.local.kept("forgettings.json")

    async def erase(self, erasure: Erasure) -> None:
        await self._mark(*([ANYTHING] if erasure.deleted_chat else [ANYTHING, WORDS]))

    async def delete_chat(self, session_id: str) -> None:
        await self._mark(ANYTHING)

    async def catch_up(self, *, taking_over: bool = False) -> bool:
        """Call it with the cache current, while no index is open. True if anything had been missed."""
        marks = {key: row.mark for key, row in self._table.peek(LastForgetting).items()}
        done = self._done()
        missed = {key for key in marks if marks[key] != done.get(key)}
        # One that was cut is taken up again, but no longer finds what it has taken from the database already.
        if taking_over:
            cut = await asyncio.to_thread(open_system(self._storage).peek, Forget)
            if cut:
                missed.add(ANYTHING)
        if not missed:
            return False
        local = self._storage.local
        await drop_forgotten(self._storage)
        await asyncio.to_thread(shutil.rmtree, local.derived("sessions"), ignore_errors=True)
        await CodeFolders(local.kept(CODE)).clear()
        if WORDS in missed:
            for path in self._logs.glob("*.log*"):
                os.truncate(path, 0)  # In place, since its writer keeps it open.
        replace_file(self._note, json.dumps(marks).encode())
        return True

    async def _mark(self, *keys: str) -> None:
        def marks() -> dict[str, str]:
            return {key: row.mark for key, row in self._table.rows(LastForgetting).items()}

        in_step = marks() == self._done()
        self._table.put(*(LastForgetting(key, new_id()) for key in keys))
        if in_step:  # A command that runs without the daemon may not be.
            with writing():
                replace_file(self._note, json.dumps(marks()).encode())
        await self._table.sync()

    def _done(self) -> dict[str, str]:
        with suppress(OSError, ValueError):
            return dict(json.loads(self._note.read_bytes()))
        return {}
