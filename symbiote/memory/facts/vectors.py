"""One audience's facts as vectors, at a byte for each number. That changes a cosine by about a thousandth."""

import struct
import zlib
from collections.abc import Mapping
from typing import Protocol

import numpy as np
from numpy.typing import NDArray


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
        self._rows[start:end] = np.frombuffer(b"".join([packed[seq] for seq in fresh]), self._packing)
        self._seqs[start:end] = fresh
        self._count, self.upto = end, max(upto, self.upto)

    def drop(self, seq: int) -> None:
        self._rows["scale"][: self._count][self._seqs[: self._count] == seq] = 0

    def nearest(self, text: str, k: int) -> list[tuple[int, float]]:
        """The facts' numbers with their cosines, the best first."""
        rows = self._rows[: self._count]
        # Unlike `@`, this wakes no pool of threads, and makes no copy of the matrix.
        cosines = np.einsum("ij,j->i", rows["numbers"], self.model.encode(text)) * rows["scale"]
        best = np.argpartition(-cosines, k)[:k] if len(rows) > k else np.arange(len(rows))
        best = best[np.argsort(-cosines[best])]
        return list(zip(self._seqs[best].tolist(), cosines[best].tolist(), strict=True))
