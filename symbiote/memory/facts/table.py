"""Keeps the facts up with the records, and erases from them."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable
from typing import TypeVar

from symbiote.core.erasure import Erasure, Item
from symbiote.core.errors import StorageError
from symbiote.core.json_text import Sieve
from symbiote.memory.derived import Feed, in_thread
from symbiote.memory.facts.index import FactIndex, delete_copy
from symbiote.memory.facts.reading import MOST_CONVERSATIONS, Reader
from symbiote.memory.facts.rows import Cursor, Kept, Ranking
from symbiote.memory.facts.view import View
from symbiote.memory.index import is_disk_trouble
from symbiote.memory.log import writing
from symbiote.storage.interface import Row, Storage
from symbiote.storage.stores import Store

log = logging.getLogger(__name__)
T = TypeVar("T")

FEW, BATCH = 64, 500
PATIENCE = 1.0
"""Seconds for which turns wait on a backlog of records, before they go on with the facts found so far."""
UNSAVED_BYTES, UNSAVED_CHANGES = 200_000, 500
"""After a kill, so much of the records that hold no fact may be read again, and so much of the index made again."""
MOST_VIEWS = 20


class FactTable(Store):
    def __init__(self, storage: Storage, feed: Feed) -> None:
        self._journal, self._path, self._feed = storage.log("facts"), storage.local.derived("facts.db"), feed
        self.lock = asyncio.Lock()  # A record that was read before its removal must not become a fact after it.
        self.behind = True
        self._index: FactIndex | None = None
        self._using = asyncio.Lock()
        self._reader: Reader | None = None
        self._read_to: Cursor | None = None
        self._views: dict[str, View] = {}
        self._backlog: asyncio.Task[None] | None = None
        self._began = 0.0

    async def use(self, work: Callable[[FactIndex], T], threaded: bool = False) -> T:
        """Run the work on the index. If that proves damaged, it is built again."""
        async with self._using:
            try:
                return await self._run(work, threaded)
            except sqlite3.Error as error:
                if not is_disk_trouble(error):
                    log.warning("The index of facts failed (%s) and is being rebuilt.", error)
                self._discard()
            try:
                return await self._run(work, threaded)
            except sqlite3.Error as error:
                self._discard()
                raise StorageError(f"The index of facts cannot be used: {error}.") from error

    def view(self, index: FactIndex, audience: str) -> View:
        view = self._views.pop(audience) if audience in self._views else View(index, audience)
        self._views[audience] = view
        if len(self._views) > MOST_VIEWS:
            del self._views[next(iter(self._views))]
        return view

    async def catch_up(self, whole: bool) -> None:
        """If the storage takes no writes, the facts stay as they are, and the next call tries again."""
        more = not self._backlog and await self._step(FEW)  # This also waits for another turn's step.
        if more and not self._backlog:
            self._began, self._backlog = time.monotonic(), asyncio.create_task(self._work_off())
        if self._backlog:
            patience = max(0, self._began + PATIENCE - time.monotonic())
            await asyncio.wait([self._backlog], timeout=None if whole else patience)

    async def add(self, row: Kept) -> Kept:
        def add(index: FactIndex) -> Kept:
            if not index.get([row.key]):
                self._put(index, row)
            return index.get([row.key])[0]

        async with self.lock:
            stored = await self.use(add)
        await self._journal.sync()
        return stored

    async def change(self, *rows: Row) -> None:
        def change(index: FactIndex) -> bool:
            if present := [row for row in rows if not isinstance(row, Kept) or index.get([row.key])]:
                self._put(index, *present)
            return bool(present)

        async with self.lock:
            changed = await self.use(change)
        if changed:
            await self._journal.sync()

    async def drop(self, chosen: Callable[[FactIndex], Collection[str]]) -> None:
        """Remove the facts with the chosen ids. The caller holds the lock."""
        if not (ids := await self.use(chosen, threaded=True)):
            return
        async with self._using:
            self._reader, self._views = None, {}
            try:
                await self._journal.rewrite(lambda row: None if isinstance(row, Kept) and row.key in ids else row)
                await self._run(lambda index: index.delete(ids), threaded=True)
            except sqlite3.Error:
                self._discard()
            finally:
                self._let_go()  # If it was cut short, the log has no snapshot now, and the index is built again.
        await self._journal.sync()

    async def commit(self, least: int = UNSAVED_CHANGES) -> None:
        if self._index and not self._backlog:
            await self._step(FEW)
        if self._index and self._index.unsaved >= least:
            await self.use(FactIndex.commit, threaded=True)

    async def close(self) -> None:
        """A later call opens it again."""
        if self._backlog:
            self._backlog.cancel()
            await asyncio.wait([self._backlog])
        try:
            await self.commit(least=1)
        except StorageError as error:  # The log has it all.
            log.warning("%s", error)
        async with self._using:
            self._let_go()

    def items(self) -> Iterable[Item]:
        return self.sifted(lambda _: True)

    def sifted(self, sieve: Sieve) -> Iterable[Item]:
        return (_item(row) for row in self._journal.forwards(sieve) if isinstance(row, Kept))

    async def lookup(self, ids: Collection[str]) -> list[Item]:
        return await self.use(lambda index: [*map(_item, index.get(ids))], threaded=True)

    async def derived(self, erasure: Erasure) -> set[str]:
        return await self.use(lambda index: index.drawn_from(erasure.ids), threaded=True)

    async def erase(self, erasure: Erasure) -> None:
        async with self.lock:
            await self.drop(lambda index: index.drawn_from(erasure.ids) | {row.key for row in index.get(erasure.ids)})

    async def delete_chat(self, session_id: str) -> None:
        async with self.lock:
            await self.drop(lambda index: index.said_in(session_id))

    async def _run(self, work: Callable[[FactIndex], T], threaded: bool) -> T:
        if not self._index:
            await in_thread(self._open)
        index = self._index
        assert index
        return await in_thread(lambda: work(index)) if threaded else work(index)

    def _open(self) -> None:
        with writing():
            self._index = FactIndex(self._journal, self._path)

    def _let_go(self) -> None:
        if self._index:
            self._index.close()
            self._index = None

    def _discard(self) -> None:
        self._let_go()
        self._reader, self._views = None, {}
        with writing():
            delete_copy(self._path)

    async def _work_off(self) -> None:
        try:
            while await self._step(BATCH):
                pass
        finally:
            self._backlog = None

    async def _step(self, limit: int) -> bool:
        """Read a page of records, and say whether to go on."""
        async with self.lock:
            if not self.behind:
                return False
            self.behind = False  # A record that comes during the awaits below sets it again.
            try:
                await self._read(limit)
            except BaseException as error:
                self.behind, self._reader = True, None
                if not isinstance(error, StorageError):
                    raise
                log.warning("The latest messages were not read for facts. %s", error)
                return False
            return self.behind

    async def _read(self, limit: int) -> None:
        cursor = self._read_to or await self.use(lambda index: index.cursor)
        page = await self._feed(cursor.end, limit)
        if cursor.end and (page.log != cursor.key or cursor.end > page.size):  # The records were replaced.
            await self.use(lambda index: index.put(Cursor(page.log, 0)))
            self._read_to, self.behind = None, True
            return
        reader = self._reader = self._reader or Reader(await self.use(lambda it: it.latest_said(MOST_CONVERSATIONS)))
        small = sum(len(record.text) for record in page.records) < 20_000
        found = reader.read(page.records) if small else await asyncio.to_thread(reader.read, page.records)

        def keep(index: FactIndex) -> None:
            if found or page.end - index.cursor.end > UNSAVED_BYTES:
                taken = {row.key for row in index.get([row.key for row in found])}
                self._put(index, *(row for row in found if row.key not in taken), Cursor(page.log, page.end))

        await self.use(keep)
        self._read_to = Cursor(page.log, page.end)
        if page.end < page.size:
            self.behind = True

    def _put(self, index: FactIndex, *rows: Row) -> None:
        fresh, gone = index.put(*rows)
        for row in rows:
            if isinstance(row, Ranking):
                self._views.pop(row.key, None)
        for audience in self._views.keys() & {row.fact.audience for row in rows if isinstance(row, Kept)}:
            self._views[audience].take(index, [row for row in fresh if row.fact.audience == audience], gone)


def _item(row: Kept) -> Item:
    fact = row.fact
    return Item(
        id=fact.id,
        kind="note",
        text=fact.text,
        audience=fact.audience,
        sources=fact.sources,
        untrusted=fact.untrusted,
        listed=fact.origin not in ("chat", "import"),  # Those are copies of a message's sentences.
    )
