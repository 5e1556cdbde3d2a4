"""The updates that the inbox has yet to take. Each chat's go in order, and no chat waits for another.

Telegram confirms updates only all at once, so one that takes a while is kept on disk here until the inbox has it.
"""

import asyncio
import json
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from weakref import WeakValueDictionary

from symbiote.channels.telegram.api import Json
from symbiote.channels.telegram.incoming import Translator
from symbiote.core.channels import Incoming
from symbiote.core.errors import Stopping, StorageError
from symbiote.storage.interface import Row, Table

log = logging.getLogger(__name__)

QUICK_SECONDS = 0.25
"""What the inbox takes in this time is never written here."""
ALBUM_SECONDS = 1
"""Nothing marks an album's last part, so it ends with a silence this long."""
TRIES = 3
FATAL = "I could not read that file: I stopped each time that I tried."


@dataclass
class Waiting(Row, name="telegram.waiting"):
    update: str
    """As JSON."""
    starts: int = 0
    """How often the daemon has started with it here."""


@dataclass
class Entry:
    """A message: one update, or those of an album."""

    updates: dict[str, Json]
    message: Incoming
    album: str | None
    """Its id, while more parts may come."""
    fatal: bool
    """The daemon has died on it again and again."""
    grown: float = field(default_factory=time.monotonic)
    ready: asyncio.Event = field(default_factory=asyncio.Event)
    stopped: bool = False
    attempt: asyncio.Timeout | None = None

    def for_inbox(self) -> Incoming:
        if self.stopped:  # Of a message that is not addressed, the inbox keeps the words and fetches no file.
            return replace(self.message, addressed=False)
        if self.fatal and self.message.attachments:
            return replace(self.message, attachments=(), unreadable=FATAL)
        return self.message

    def stop(self) -> None:
        """Give up the download or transcription, which /stop would otherwise wait behind."""
        if self.attempt and not self.stopped:
            self.attempt.reschedule(0)
        self.stopped = True


class Backlog:
    def __init__(self, table: Table, translator: Translator, hand_over: Callable[[Incoming, Json], Awaitable[None]]):
        """`hand_over` is given each message and its first update."""
        self._table, self._translator, self._hand_over = table, translator, hand_over
        self._entries: dict[asyncio.Task[None], Entry] = {}
        self._order: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    @property
    def collecting(self) -> bool:
        return any(entry.album for entry in self._entries.values())

    async def resume(self) -> None:
        if rows := [replace(row, starts=row.starts + 1) for row in self._table.rows(Waiting).values()]:
            with suppress(StorageError):
                self._table.put(*rows)
                await self._table.sync()
        for row in rows:
            if not self._add(row.key, row.update, fatal=row.starts > TRIES):
                await self._drop([row.key])
        self._release()

    async def take(self, updates: list[Json], asked: float) -> None:
        """Returns once all are on disk, here or in the inbox. `asked` is when the poll that brought them began."""
        for update in updates:
            self._add(str(update["update_id"]), json.dumps(update, ensure_ascii=False))
        for entry in self._entries.values():
            # Only a later poll shows that no part was left behind, and has confirmed those that came.
            if entry.grown < asked and time.monotonic() - entry.grown >= ALBUM_SECONDS:
                entry.album = None
        if quick := [task for task, entry in self._entries.items() if entry.ready.is_set() and self._unsaved(entry)]:
            await asyncio.wait(quick, timeout=QUICK_SECONDS)
        try:
            if rows := [row for entry in self._entries.values() for row in self._unsaved(entry)]:
                self._table.put(*rows)
            await self._table.sync()
        finally:
            self._release()

    async def close(self) -> None:
        for task in self._entries:
            task.cancel()
        await asyncio.gather(*self._entries, return_exceptions=True)

    def _add(self, key: str, text: str, *, fatal: bool = False) -> bool:
        """False if the update holds nothing for the inbox."""
        if any(key in entry.updates for entry in self._entries.values()):
            return True
        try:
            update = json.loads(text)
            message, album = self._translator.translate([update]), update.get("message", {}).get("media_group_id")
        except Exception as error:
            log.warning("Telegram's update %s cannot be read, and is skipped: %r", key, error)
            return False
        if not message:
            return False
        for entry in self._entries.values():
            if (entry.message.chat, entry.message.user_ids) != (message.chat, message.user_ids):
                continue
            if album and entry.album == album:
                entry.updates[key], entry.grown = update, time.monotonic()
                entry.message = self._translator.translate(list(entry.updates.values())) or entry.message
                return True
            earlier = any(int(each) < int(key) for each in entry.updates)
            if message.text.lower() == "/stop" and entry.message.attachments and earlier:
                entry.stop()
        entry = Entry({key: update}, message, album, fatal)
        if not (message.attachments or album):  # Files go on record first, so that a crash on one is counted.
            entry.ready.set()
        self._entries[asyncio.create_task(self._deliver(entry))] = entry
        return True

    def _unsaved(self, entry: Entry) -> list[Waiting]:
        new = [key for key in entry.updates if key not in self._table.rows(Waiting)]
        return [Waiting(key, json.dumps(entry.updates[key], ensure_ascii=False)) for key in new]

    def _release(self) -> None:
        for entry in self._entries.values():
            if not entry.album:
                entry.ready.set()

    async def _deliver(self, entry: Entry) -> None:
        async with self._order.setdefault(entry.message.chat.id, asyncio.Lock()):
            await entry.ready.wait()
            for tries in range(TRIES):
                try:
                    async with asyncio.timeout(None) as entry.attempt:
                        await self._hand_over(entry.for_inbox(), next(iter(entry.updates.values())))
                    break
                except Stopping:
                    return  # It stays, for the next start.
                except Exception:
                    if entry.attempt and entry.attempt.expired():
                        continue
                    log.exception("A Telegram message was not taken (try %d of %d).", tries + 1, TRIES)
                finally:
                    entry.attempt = None
                await asyncio.sleep(tries)
        keys, entry.updates = list(entry.updates), {}
        await self._drop(keys)
        self._entries = {task: each for task, each in self._entries.items() if each is not entry}

    async def _drop(self, keys: list[str]) -> None:
        if kept := [key for key in keys if key in self._table.rows(Waiting)]:
            with suppress(StorageError):  # Then it is handed over again at the next start, which does no harm.
                self._table.remove(Waiting, *kept)
                await self._table.purge()  # No copy may outlast what /forget erases.
