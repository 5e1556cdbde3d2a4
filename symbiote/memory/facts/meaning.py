"""Ranks facts by meaning. The vectors are made, off the event loop, once a message needs them."""

import asyncio
import logging
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from symbiote.memory.facts.view import View

if TYPE_CHECKING:
    from symbiote.memory.facts.vectors import Model

log = logging.getLogger(__name__)

PATIENCE = 1.0
"""Seconds that the turn which sets off the work waits for it."""
FEW, BATCH, DEPTH = 8, 200, 100


@cache
def small_model() -> "Model":
    from symbiote.memory.facts.static_model import StaticModel
    from symbiote.memory.facts.word_model import WordModel

    return StaticModel() if find_spec("wordllama") else WordModel()


class Meaning:
    def __init__(self, larger: "Callable[[], Model | None]") -> None:
        """`larger` gives the model of `memory.semantic`, while that is loaded."""
        self._larger = larger
        self._static: Model | None = None
        self._task: asyncio.Task[None] | None = None
        self._failed = False

    async def nearest(self, view: View, query: str) -> list[tuple[str, float]]:
        """Among those that have vectors by now."""
        if not self._failed and (not self._task or self._task.done()):
            model, vectors = self._larger() or self._static, view.vectors
            if vectors and vectors.model is model is self._static and len(view.arrived) - len(vectors.ids) <= FEW:
                vectors.add(view.arrived[len(vectors.ids) :])
            elif not vectors or vectors.model is not model or len(vectors.ids) < len(view.arrived):
                self._task = asyncio.create_task(self._fill(view))
                await asyncio.wait([self._task], timeout=PATIENCE)
        if not view.vectors:
            return []
        if view.vectors.model is self._static:
            return view.vectors.nearest(query, DEPTH)
        return await asyncio.to_thread(view.vectors.nearest, query, DEPTH)

    async def close(self) -> None:
        if self._task:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def _fill(self, view: View) -> None:
        try:
            while await asyncio.to_thread(self._step, view):
                pass
        except Exception:
            self._failed = True
            log.exception("Facts cannot be ranked by meaning. Install Symbiote again.")

    def _step(self, view: View) -> bool:
        from symbiote.memory.facts.vectors import Vectors

        if not (model := self._larger()):
            model = self._static = small_model()
        vectors = view.vectors if view.vectors and view.vectors.model is model else Vectors(model)
        view.vectors, done = vectors, len(vectors.ids)
        vectors.add(view.arrived[done : done + (BATCH if model is self._static else 100)])
        return len(vectors.ids) < len(view.arrived)
