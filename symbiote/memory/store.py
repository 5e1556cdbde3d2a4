"""The memory store: loads on first use, commits in batches, rebuilds its index, and lets go when idle."""

import asyncio
import logging
import time
from collections.abc import Callable, Collection, Container, Iterator, Sequence
from dataclasses import replace
from math import inf
from typing import TypeVar

from symbiote.config.settings import MemorySettings
from symbiote.core.errors import NotFound, StorageError
from symbiote.core.json_text import Sieve, passes
from symbiote.core.memory import Hit, Mode, Record, Source
from symbiote.core.recalled import Correction
from symbiote.core.text import well_formed
from symbiote.memory import ranking
from symbiote.memory.derived import Page, in_thread
from symbiote.memory.entry import Entry, thread_of
from symbiote.memory.extras import Extras
from symbiote.memory.facts.meaning import Meaning
from symbiote.memory.facts.store import FactStore
from symbiote.memory.facts.table import FactTable
from symbiote.memory.index import BATCH, Index, is_damage, is_disk_trouble
from symbiote.memory.log import FOLDER, RECORDS, Use, Verdict, decode, writing
from symbiote.memory.query import Query, plainness
from symbiote.memory.recall import recall
from symbiote.memory.words import digest, mark
from symbiote.storage.interface import Storage

log = logging.getLogger(__name__)
T = TypeVar("T")

IDLE = 300
PATIENCE = 2.0
"""Seconds that a search, or a whole turn, waits for a rebuild before it goes on with what is indexed."""
FEW = 16
"""So many records are handled on the event loop, where a thread would cost more than the work."""
SMALL_PAGE = 64


class MemoryStore:
    def __init__(self, storage: Storage, settings: MemorySettings) -> None:
        self._storage, self._folder = storage, storage.local.derived("memory")
        self._redact = storage.redact
        self.extras = Extras(storage.local, settings, self._page)
        self.fact_table = FactTable(storage, self._page)
        self._meaning = Meaning(self.fact_table, lambda: self.extras.meanings.encoder if self.extras.semantic else None)
        self.facts = FactStore(self.fact_table, self._meaning, in_prompt=settings.recall_tokens > 0)
        self._index: Index | None = None
        self._lock = asyncio.Lock()
        self._loading: asyncio.Task[None] | None = None
        self._afresh = False
        self._began = self._last_use = 0.0
        self._uses: list[Use] = []
        self._problem = ""

    def follow(self, settings: MemorySettings) -> None:
        self.extras.follow(settings)
        self.facts.in_prompt = settings.recall_tokens > 0

    async def add(self, records: Sequence[Record]) -> int:
        def add(index: Index) -> int:
            fresh: dict[str, Record] = {}
            for record in map(self._cleaned, records):
                fresh.setdefault(record.id, record)
            for taken in index.keys(fresh):
                del fresh[taken]
            index.append(list(fresh.values()))
            if fresh:
                self.fact_table.behind = True
            if bulk and len(index.postings.waiting) >= BATCH:
                index.commit()
            return len(fresh)

        bulk = len(records) > FEW or any(len(record.text) > 20_000 for record in records)
        return self.extras.added(await self._do(add, None if bulk else self._turn_wait(), bulk)) if records else 0

    async def commit(self) -> None:
        def commit(index: Index) -> None:
            uses, self._uses = self._uses, []
            index.append(uses)
            if index.behind:
                index.log.sync()
            else:
                index.commit()

        index = self._index
        if self._uses or self._lock.locked() or (index and (index.unsaved or index.behind)):
            await self._do(commit, 0, True)

    async def get(self, ids: Collection[str]) -> list[Record]:
        return await self._do(lambda index: [*map(index.record, index.keys(ids).values())], None, len(ids) > FEW)

    async def search(
        self, query: str, audiences: Sequence[str], k: int, mode: Mode | None = None, source: Source | None = None
    ) -> list[Hit]:
        def search(index: Index) -> list[Hit]:
            asked = Query(index.catalog, query, index.audiences(audiences), time.time(), mode, source)
            asked.similar = {key: similar[each] for each, key in index.keys(similar).items()} if similar else {}
            return [Hit(index.record(entry.row.key), score) for entry, score in ranking.search(index, asked, k)]

        similar = await self.extras.for_search(query, audiences)
        return await self._do(search, PATIENCE)

    async def recall(self, query: str, audience: str, session_id: str, since: int, known: Container[str]) -> list[Hit]:
        thread = thread_of(audience, "chat", session_id)

        def in_window(entry: Entry) -> bool:
            return entry.row.thread == thread and entry.row.seq >= since

        def look(index: Index) -> list[Hit]:
            asked = Query(index.catalog, query, index.audiences([audience]), time.time())
            asked.similar = {key: similar[each] for each, key in index.keys(similar).items()} if similar else {}
            found = recall(index, asked, in_window)
            hits = [(Correction if later else Hit)(index.record(entry.row.key), score) for entry, score, later in found]
            return [hit for hit in hits if hit.record.id not in known]

        similar = await self.extras.for_turn(query, audience)
        return await self.extras.consolidation.fold(await self._do(look, self._turn_wait()))

    def used(self, ids: Sequence[str]) -> None:
        if ids:
            self._uses.append(Use([digest(each) for each in ids], round(time.time(), 3)))

    async def latest(self, audience: str, source: Source, k: int) -> list[Record]:
        def latest(index: Index) -> list[Record]:
            return [*map(index.record, index.catalog.between(mark("audience", audience), [source], -inf, inf, k))]

        return await self._do(latest, self._turn_wait())

    async def feedback(self, record_id: str, helpful: bool) -> None:
        def judge(index: Index) -> None:
            if not index.keys([record_id]):
                raise NotFound(f"There is no memory with the id {record_id}.")
            index.append([Verdict(digest(record_id), helpful)])

        await self._do(judge, None)

    async def remove(self, ids: Collection[str], rests: Sequence[Record] = ()) -> None:
        """Take records out of the store and all its indexes, leaving no copy. `rests` replace some, under their ids."""
        async with self.fact_table.lock, self.extras.removing(ids):
            await self.fact_table.drop(lambda index: index.drawn_from(ids))
            await self._do(lambda index: index.remove(ids, rests), None, True)
        self.extras.added(len(rests))

    async def consolidate(self) -> int:
        """Group near-duplicates now, and count the records that another stands for."""
        return await asyncio.shield(self.extras.consolidation.start())

    async def stats(self, audiences: Sequence[str] | None) -> dict[str, int]:
        return await self._do(lambda index: index.catalog.stats(index.audiences(audiences), time.time()), None, True)

    def records(self, audience: str | None = None, sieve: Sieve | None = None) -> Iterator[Record]:
        """Oldest first, straight from the log."""
        lines = (decode(line) for line in self._storage.record_lines(RECORDS) if not sieve or passes(line, sieve))
        return (line for line in lines if isinstance(line, Record) and audience in (None, line.audience))

    async def check(self) -> list[str]:
        """Compare the index with every record, repair it, and say what was wrong."""
        if problems := await self._do(Index.problems, None, True):
            async with self._lock:
                self._let_go(afresh=True)
        await self._do(lambda index: None, None)  # A rebuild sets aside what it cannot read.
        for aside in self._storage.damaged(FOLDER):
            problems.append(f"Damaged lines were set aside in {aside}. Look them over, then delete that file.")
        return problems

    def status(self) -> dict[str, str]:
        state = "rebuilding" if self._loading else "ready" if self._index else "idle"
        if not self._problem and (problem := self.extras.meanings.problem):
            return {"state": state, "problem": problem}
        return {"state": "failed", "problem": self._problem} if self._problem else {"state": state}

    async def tick(self) -> None:
        last_use = self._last_use
        self.extras.tick()
        await self.commit()
        await self.fact_table.commit()
        if self._index and not self._loading and time.monotonic() - last_use > IDLE:
            await self.close()

    async def close(self) -> None:
        """A later call opens it again."""
        try:
            await self._meaning.close()
            await self.fact_table.close()
            await self.extras.close()
            await self.commit()
        finally:
            async with self._lock:
                if self._loading:
                    self._loading.cancel()
                    self._loading = None
                self._let_go()

    async def _page(self, cursor: int, limit: int) -> Page:
        return await self._do(lambda index: index.page(cursor, limit), 0, limit > SMALL_PAGE)

    def _cleaned(self, record: Record) -> Record:
        texts = record.id, record.text, record.speaker, record.conversation
        clean = tuple(self._redact(well_formed(text)) for text in texts)
        if clean == texts:
            return record
        return replace(record, id=clean[0], text=clean[1], speaker=clean[2], conversation=clean[3])

    def _turn_wait(self) -> float:
        return max(0.0, self._began + PATIENCE - time.monotonic()) if self._loading else PATIENCE

    async def _do(self, work: Callable[[Index], T], wait: float | None, threaded: bool = False) -> T:
        """Run the work on the index, after waiting so long for it to be whole. If it proves damaged, start over."""
        self._last_use, failed = time.monotonic(), False
        while True:
            if not self._index and not self._loading:
                self._began = time.monotonic()
                self._loading = asyncio.create_task(self._load())
            if loading := self._loading:
                await asyncio.wait([loading], timeout=wait)
            async with self._lock:
                if not (index := self._index) or (wait is None and index.behind):
                    if self._problem and not self._loading:
                        raise StorageError(self._problem)
                    wait = wait if wait is None else 0.05
                    continue
                try:
                    with writing():
                        return await in_thread(lambda: work(index)) if threaded else work(index)
                except BaseException as error:
                    if is_disk_trouble(error):
                        self._let_go()
                        raise StorageError(f"The memory index cannot be written: {error}.") from error
                    if not is_damage(error):
                        raise
                    log.warning("The memory index failed (%s) and is being rebuilt.", error)
                    self._let_go(afresh=True)
                    if failed:
                        raise StorageError(f"The memory index cannot be used: {error}") from error
                    failed = True

    async def _load(self) -> None:
        self._problem = ""
        try:
            while not self._index or self._index.behind:
                async with self._lock:
                    await in_thread(self._advance)
        except Exception as error:
            self._problem = str(error)
            log.error("Memory cannot be opened: %s", error)
            self._let_go()
        if self._loading is asyncio.current_task():
            self._loading = None

    def _advance(self) -> None:
        with writing():
            if self._index:
                try:
                    self._index.catch_up(250)
                except BaseException as error:
                    if not is_damage(error) or self._index.fresh:
                        raise
                    self._let_go(afresh=True)
                return
            truth = self._storage.record_log(RECORDS)
            try:
                self._index = Index(truth, self._folder, self._afresh)
            except BaseException:
                truth.close()
                raise
            self._afresh = False
            plainness()  # Both are slow the first time, and here they are off the event loop.
            decode(b"")

    def _let_go(self, afresh: bool = False) -> None:
        if index := self._index:
            self._index, self._afresh = None, afresh
            index.close()
