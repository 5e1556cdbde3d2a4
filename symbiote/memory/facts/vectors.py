"""One audience's facts as vectors, at a byte for each number. That changes a cosine by about a thousandth."""

import struct
import zlib
from array import array
from bisect import bisect_left
from collections.abc import Mapping
from typing import Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

WHOLE = 1000
"""So many of the newest are held whole. Of older ones, only the signs of their numbers are."""
SHORTLIST = 200
"""So many of the older ones are compared in full: those whose signs most often agree with the query's."""

Vector: TypeAlias = NDArray[np.float32]


class Model(Protocol):
    def encode(self, text: str) -> Vector: ...


class Vectors:
    def __init__(self, model: Model) -> None:
        self.model = model
        sample = self.packed("fact")
        self.model_id = zlib.crc32(sample)
        """Tells this model's stored vectors from another's."""
        self.upto = 0
        """Every current fact with a number up to this one is here."""
        self._packing = np.dtype([("scale", "<f4"), ("numbers", "i1", len(sample) - 4)])
        self._newer = _Table(len(sample))
        self._older = _Table(_signs(np.zeros((1, len(sample) - 4), np.int8)).nbytes)

    def packed(self, text: str) -> bytes:
        vector = self.model.encode(text)
        scale = float(np.abs(vector).max()) / 127 or 1.0
        return struct.pack("<f", scale) + bytes(np.rint(vector / scale).astype(np.int8))

    def add(self, packed: Mapping[int, bytes], upto: int) -> None:
        """By the facts' numbers, in rising order."""
        newer, older = self._newer, self._older
        fresh = [seq for seq in packed if seq > self.upto]
        newer.seqs.extend(fresh)
        newer.rows += b"".join([packed[seq] for seq in fresh])
        self.upto = max(upto, self.upto)
        if (extra := len(newer.seqs) - WHOLE) > 0:
            older.seqs += newer.seqs[:extra]
            older.rows += _signs(np.frombuffer(newer.rows, self._packing, extra)["numbers"]).tobytes()
            newer.remove(0, extra)

    def drop(self, seq: int) -> None:
        for table in self._newer, self._older:
            at = bisect_left(table.seqs, seq)
            if seq in table.seqs[at : at + 1]:
                table.remove(at, at + 1)

    def shortlist(self, wanted: Vector) -> list[int]:
        """The numbers of the older facts whose stored vectors `nearest` needs."""
        seqs = self._older.seqs
        if len(seqs) <= SHORTLIST:
            return seqs.tolist()
        columns = np.frombuffer(self._older.rows, np.uint64).reshape(len(seqs), -1).T
        differing = np.zeros(len(seqs), np.int16)
        for column, signs in zip(columns, _signs(wanted[None])[0], strict=True):
            differing += np.bitwise_count(column ^ signs)
        return [seqs[at] for at in np.argpartition(differing, SHORTLIST)[:SHORTLIST].tolist()]

    def nearest(self, wanted: Vector, shortlisted: Mapping[int, bytes], k: int) -> list[tuple[int, float]]:
        """The facts' numbers with their cosines, the best first."""
        seqs = self._newer.seqs + array("q", shortlisted)
        rows = np.frombuffer(b"".join([self._newer.rows, *shortlisted.values()]), self._packing)
        # Unlike `@`, this wakes no pool of threads, and makes no copy of the matrix in floats.
        cosines = np.einsum("ij,j->i", rows["numbers"], wanted) * rows["scale"]
        best = (-cosines).argsort()[:k]
        return list(zip(np.frombuffer(seqs, np.int64)[best].tolist(), cosines[best].tolist(), strict=True))


class _Table:
    """Rows of one width, by rising numbers."""

    def __init__(self, width: int) -> None:
        self.width, self.seqs, self.rows = width, array("q"), bytearray()

    def remove(self, start: int, end: int) -> None:
        del self.seqs[start:end], self.rows[start * self.width : end * self.width]


def _signs(vectors: Vector | NDArray[np.int8]) -> NDArray[np.uint64]:
    """A row for each vector, with a bit for each of its numbers."""
    bits = np.zeros((len(vectors), -(-vectors.shape[1] // 64) * 64), bool)
    bits[:, : vectors.shape[1]] = vectors > 0
    return np.packbits(bits, axis=1).view(np.uint64)
