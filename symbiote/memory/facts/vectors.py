"""One audience's facts as vectors, at a byte for each number. That changes a cosine by about a thousandth."""

import struct
import zlib
from collections.abc import Mapping
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

SHORTLIST = 3000
"""Of more facts, only so many are compared in full: those whose numbers most often have the sign of the query's."""


class Model(Protocol):
    def encode(self, text: str) -> NDArray[np.float32]: ...


class Vectors:
    def __init__(self, model: Model) -> None:
        self.model = model
        sample = self.packed("fact")
        self.model_id = zlib.crc32(sample)
        """Tells this model's stored vectors from another's."""
        self.upto = 0
        """Every current fact with a number up to this one is here."""
        self._packing = np.dtype([("scale", "<f4"), ("numbers", "i1", len(sample) - 4)])
        self._rows, self._seqs, self._count = np.zeros(0, self._packing), np.zeros(0, np.int64), 0
        self._signs = _signs(self._rows["numbers"])

    def packed(self, text: str) -> bytes:
        vector = self.model.encode(text)
        scale = float(np.abs(vector).max()) / 127 or 1.0
        return struct.pack("<f", scale) + bytes(np.rint(vector / scale).astype(np.int8))

    def add(self, packed: Mapping[int, bytes], upto: int) -> None:
        """By the facts' numbers, in rising order. A thread may search meanwhile."""
        fresh = [seq for seq in packed if seq > self.upto]
        start, end = self._count, self._count + len(fresh)
        if end > len(self._rows):
            size = end + end // 8 + 16
            self._rows, self._seqs = np.resize(self._rows, size), np.resize(self._seqs, size)
            self._signs = np.pad(self._signs, ((0, 0), (0, size - self._signs.shape[1])))
        self._rows[start:end] = np.frombuffer(b"".join([packed[seq] for seq in fresh]), self._packing)
        self._seqs[start:end], self._signs[:, start:end] = fresh, _signs(self._rows["numbers"][start:end])
        self._count, self.upto = end, max(upto, self.upto)

    def drop(self, seq: int) -> None:
        self._rows["scale"][: self._count][self._seqs[: self._count] == seq] = 0

    def nearest(self, text: str, k: int) -> list[tuple[int, float]]:
        """The facts' numbers with their cosines, the best first."""
        count, wanted = self._count, self.model.encode(text)
        rows, seqs = self._rows[:count], self._seqs[:count]
        if count > SHORTLIST:
            differing = np.bitwise_count(self._signs[:, :count] ^ _signs(wanted[None])).sum(axis=0, dtype=np.int16)
            shortlist = np.argpartition(differing, SHORTLIST)[:SHORTLIST]
            rows, seqs = rows.take(shortlist), seqs[shortlist]
        # Unlike `@`, this wakes no pool of threads, and makes no copy of the matrix.
        cosines = np.einsum("ij,j->i", rows["numbers"], wanted) * rows["scale"]
        best = np.argpartition(-cosines, k)[:k] if len(rows) > k else np.arange(len(rows))
        best = best[np.argsort(-cosines[best])]
        return list(zip(seqs[best].tolist(), cosines[best].tolist(), strict=True))


def _signs(vectors: NDArray[np.float32] | NDArray[np.int8]) -> NDArray[np.uint64]:
    """A column for each vector, with a bit for each of its numbers."""
    bits = np.zeros((len(vectors), -(-vectors.shape[1] // 64) * 64), bool)
    bits[:, : vectors.shape[1]] = vectors > 0
    return np.packbits(bits, axis=1).view(np.uint64).T
