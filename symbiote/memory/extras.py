"""What the store derives beside its own index (graph, vectors, groups of duplicates), and when each is worked on."""

import asyncio
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager, suppress

from symbiote.config.settings import MemorySettings
from symbiote.core.errors import StorageError
from symbiote.memory.consolidation import Consolidation
from symbiote.memory.derived import Feed
from symbiote.memory.embeddings_index import VectorIndex
from symbiote.memory.graph import Graph
from symbiote.storage.local import LocalFiles

SEARCH_WAIT, SEARCH_DEPTH = 30, 150
TURN_WAIT, TURN_LIMIT, TURN_DEPTH = 1.0, 1.5, 24


class Extras:
    def __init__(self, local: LocalFiles, settings: MemorySettings, feed: Feed) -> None:
        folder = local.derived()
        self.graph = Graph(folder, feed)
        self.consolidation = Consolidation(folder, feed)
        self.meanings = VectorIndex(folder, feed, settings.model, local.state.parent)
        self.follow(settings)

    def follow(self, settings: MemorySettings) -> None:
        self.semantic = self._behind = settings.semantic
        if not self.semantic:
            self.meanings.problem = ""

    async def for_search(self, query: str, audiences: Sequence[str]) -> dict[str, float]:
        """Cosines by record id."""
        return await self.meanings.nearest(query, audiences, SEARCH_DEPTH, SEARCH_WAIT) if self.semantic else {}

    async def for_turn(self, query: str, audience: str) -> dict[str, float]:
        if self.semantic:
            with suppress(TimeoutError, StorageError):
                async with asyncio.timeout(TURN_LIMIT):
                    return await self.meanings.nearest(query, [audience], TURN_DEPTH, TURN_WAIT)
        return {}

    def added(self, count: int) -> int:
        self.consolidation.new += count
        self._behind |= self.semantic and count > 0
        return count

    def tick(self) -> None:
        self.consolidation.tick()
        if self._behind:
            self._behind = False
            self.meanings.follow()

    @asynccontextmanager
    async def removing(self, ids: Collection[str]) -> AsyncIterator[None]:
        """Erase first, so that a kill leaves no trace of a record that is gone; read nothing until it is gone."""
        async with self.graph.batch, self.meanings.batch:
            await self.graph.database.erase(Graph.TABLE, ids)
            await self.meanings.database.erase(VectorIndex.TABLE, ids)
            await self.consolidation.erase(ids)
            yield

    async def close(self) -> None:
        await self.consolidation.close()
        await self.meanings.close()
        await self.graph.close()
