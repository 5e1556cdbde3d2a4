"""One audience's facts as vectors. They are only held in memory, so forgetting has no file to clean."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from symbiote.core.facts import Fact


class Model(Protocol):
    def encode(self, text: str) -> NDArray[np.float32]: ...


class Vectors:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.ids: list[str] = []
        self._matrix = np.zeros((0, len(model.encode("fact"))), np.float32)

    def add(self, facts: Sequence[Fact]) -> None:
        """One thread may add while another searches."""
        count = len(self.ids)
        if count + len(facts) > len(self._matrix):
            larger = np.zeros(((count + len(facts)) * 5 // 4, self._matrix.shape[1]), np.float32)
            larger[:count] = self._matrix[:count]
            self._matrix = larger
        for fact in facts:
            self._matrix[len(self.ids)] = self.model.encode(fact.text)
            self.ids.append(fact.id)

    def nearest(self, text: str, k: int) -> list[tuple[str, float]]:
        """Ids with their cosines, the best first."""
        count = len(self.ids)
        # Unlike `@`, this wakes no pool of threads.
        cosines = np.einsum("ij,j->i", self._matrix[:count], self.model.encode(text))
        best = np.argpartition(-cosines, k)[:k] if count > k else np.arange(count)
        best = best[np.argsort(-cosines[best])]
        return [(self.ids[at], cosine) for at, cosine in zip(best.tolist(), cosines[best].tolist(), strict=True)]
