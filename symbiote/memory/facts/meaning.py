"""Ranks facts by meaning. The vectors are made as messages come, and kept in the index."""

import asyncio
import logging
import time
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from symbiote.core.errors import StorageError
from symbiote.memory.facts.index import FactIndex
from symbiote.memory.facts.table import FactTable
from symbiote.memory.facts.view import View

if TYPE_CHECKING:
    from symbiote.memory.facts.vectors import Model, Vectors

log = logging.getLogger(__name__)

PATIENCE = 1.0
"""Seconds for which turns wait while vectors are read or made, before they go on with those that are ready."""
FEW, DEPTH = 64, 100
READ_AT_ONCE, MADE_AT_ONCE = 5000, 100


@cache
def small_model() -> "Model":
    from symbiote.memory.facts.static_model import StaticModel
    from symbiote.memory.facts.word_model import WordModel

    return StaticModel() if find_spec("wordllama") else WordModel()


class Meaning:
    def __init__(self, table: FactTable, larger: "Callable[[], Model | None]") -> None:
        """`larger` gives the model of `memory.semantic`, while that is loaded."""
        self._table, self._larger = table, larger
        self._static: Model | None = None
        self._task: asyncio.Task[None] | None = None
        self._began = 0.0
        self._failed = False

    async def catch_up(self, view: View, leeway: int = 0) -> None:
        """Give its new facts their vectors, unless these are within so many rows of the last that has one."""
        if leeway and view.newest - (view.vectors.upto if view.vectors else 0) < leeway:
            return
        while self._task and not self._task.done() and (left := self._began + PATIENCE - time.monotonic()) > 0:
            await asyncio.wait([self._task], timeout=left)
        if not self._failed and (not self._task or self._task.done()):
            model, vectors = self._larger() or self._static, view.vectors
            missing = view.newest - vectors.upto if vectors and vectors.model is model else None
            if vectors and missing and missing <= FEW and model is self._static:
                await self._add(view, vectors, threaded=False)
            elif missing != 0:
                self._began, self._task = time.monotonic(), asyncio.create_task(self._fill(view))
                await asyncio.wait([self._task], timeout=PATIENCE)

    async def nearest(self, view: View, query: str) -> list[tuple[int, float]]:
        """Among those that have vectors by now."""
        if not (vectors := view.vectors):
            return []
        encode = vectors.model.encode
        wanted = encode(query) if vectors.model is self._static else await asyncio.to_thread(encode, query)
        older = vectors.shortlist(wanted)
        stored = await self._table.use(lambda index: index.stored_vectors(vectors.model_id, older)) if older else {}
        return vectors.nearest(wanted, stored, DEPTH)

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _fill(self, view: View) -> None:
        try:
            vectors = await asyncio.to_thread(self._vectors, view.vectors)
            view.vectors = vectors
            while vectors.upto < view.newest:
                await self._add(view, vectors, threaded=True)
        except StorageError as error:
            log.warning("%s", error)
        except Exception:
            self._failed = True
            log.exception("Facts cannot be ranked by meaning. Install Symbiote again.")

    def _vectors(self, so_far: "Vectors | None") -> "Vectors":
        from symbiote.memory.facts.vectors import Vectors

        if not (model := self._larger()):
            model = self._static = small_model()
        return so_far if so_far and so_far.model is model else Vectors(model)

    async def _add(self, view: View, vectors: "Vectors", threaded: bool) -> None:
        """The next batch: those that are stored, and the others made and stored."""
        stored: dict[int, bytes] = {}
        texts: dict[int, str] = {}

        def read(index: FactIndex) -> int:
            for seq, found in index.vectors(view.audience, vectors.model_id, vectors.upto):
                if isinstance(found, str):
                    texts[seq] = found
                else:
                    stored[seq] = found
                if len(stored) == READ_AT_ONCE or len(texts) == MADE_AT_ONCE:
                    return seq
            return view.newest

        def make() -> dict[int, bytes]:
            return {seq: vectors.packed(text) for seq, text in texts.items()}

        upto = await self._table.use(read, threaded)
        made = await asyncio.to_thread(make) if threaded else make()
        await self._table.use(lambda index: index.keep_vectors(vectors.model_id, made))
        vectors.add(dict(sorted((stored | made).items())), upto)
