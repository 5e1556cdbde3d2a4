"""The store of a stopped daemon. The caller holds the home's lock, and for a write the database's."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from dataclasses import asdict
from functools import cached_property, partial
from typing import Any, BinaryIO, TypeVar

from symbiote.config.load import Config
from symbiote.core.erasure import ForgetAnswer, Forgetting, Forgotten, Words
from symbiote.core.facts import Facts
from symbiote.core.memory import GROUPS, DateOrder, Mode, Source
from symbiote.core.people import OWNER
from symbiote.memory.imports import ImportReport, import_file
from symbiote.memory.imports.history import ImportHistory
from symbiote.memory.imports.jsonl import exported, line_of
from symbiote.memory.store import MemoryStore
from symbiote.storage import open_storage
from symbiote.storage.interface import Storage

T = TypeVar("T")


class Direct:
    def __init__(self, config: Config) -> None:
        self._config = config
        self._runner = asyncio.Runner()

    @cached_property
    def _storage(self) -> Storage:
        return open_storage(self._config)

    @cached_property
    def _history(self) -> ImportHistory:
        return ImportHistory(self._storage)

    @cached_property
    def _store(self) -> MemoryStore:
        """Opened on first use, since forgetting opens its own."""
        return MemoryStore(self._storage, self._config.settings.memory)

    def search(self, query: str, k: int, groups: bool, mode: Mode | None = None, source: Source | None = None) -> Any:
        audiences = [OWNER.audience, GROUPS] if groups else [OWNER.audience]
        self._finish_index()
        hits = self._runner.run(self._store.search(query, audiences, k, mode, source))
        return [exported(hit.record) | {"score": hit.score} for hit in hits]

    def lookup(self, ids: list[str]) -> Any:
        return [exported(record) for record in self._runner.run(self._store.get(ids))]

    def forget(self, ids: list[str]) -> ForgetAnswer:
        async def forget(forgetting: Forgetting) -> Forgotten:
            return await forgetting.forget(await forgetting.lookup(ids), OWNER.audience)

        return self._forgetting(forget).answer()

    def forget_all(self, words: str) -> ForgetAnswer:
        return self._forgetting(lambda forgetting: forgetting.forget_all(Words(words), OWNER.audience)).answer()

    def _forgetting(self, work: Callable[[Forgetting], Coroutine[Any, Any, T]]) -> T:
        """With the daemon's own list of stores. Nothing of the daemon is started."""
        from symbiote.daemon.wiring import wire

        parts = wire(self._config, None, ())
        try:
            return self._runner.run(work(parts[Forgetting]))
        finally:
            self._runner.run(parts.use(MemoryStore).close())

    def facts(self, work: Callable[[Facts], Coroutine[Any, Any, T]]) -> T:
        return self._runner.run(work(self._store.facts))

    def stats(self) -> dict[str, int]:
        return self._runner.run(self._store.stats(None))

    def check(self) -> list[str]:
        return self._runner.run(self._store.check())

    def export(self, everybody: bool) -> Iterator[bytes]:
        return map(line_of, self._store.records(None if everybody else OWNER.audience))

    def import_file(
        self, name: str, file: BinaryIO, order: DateOrder | None, progress: Callable[[float], None], import_id: str
    ) -> ImportReport:
        return self._runner.run(
            import_file(
                self._store,
                name,
                file,
                audience=OWNER.audience,
                zone=self._config.settings.zone,
                date_order=order,
                progress=progress,
                before_adding=partial(self._history.note, import_id),
            )
        )

    def imports(self) -> Any:
        return [asdict(each) for each in self._runner.run(self._history.past())]

    def undo_import(self, import_id: str) -> int:
        return self._forgetting(partial(self._history.undo, import_id))

    def close(self) -> None:
        with self._runner:
            if "_store" in vars(self):
                try:
                    self._finish_index()
                finally:
                    self._runner.run(self._store.close())

    def _finish_index(self) -> None:
        """Unlike a search, a look-up waits until a rebuild has ended."""
        self._runner.run(self._store.get(()))
