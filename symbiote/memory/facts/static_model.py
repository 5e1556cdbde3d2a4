"""WordLlama's vectors, read from its package's files a token at a time.

Loading them through the library would hold the whole table and a tokenizer, which doubles the daemon's memory.
"""

import math
import re
import threading
import weakref
from functools import lru_cache
from importlib.metadata import distribution
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic_core import from_json

from symbiote.memory import english

WEIGHTS = "wordllama/weights/l2_supercat_256.safetensors"
TOKENIZER = "wordllama/tokenizers/l2_supercat_tokenizer_config.json"
WIDTH = 256
MOST_WORDS = 100
EMPTY = english.STOP.union(
    """suggest suggestions recommend recommendations options prefer strong strongly dislike aversion avoid like enjoy
    refuse absolutely good great best really please""".split()
)
"""They say that something is asked or liked, and not what."""


def path_of(name: str) -> Path:
    return Path(str(distribution("wordllama").locate_file(name)))


class StaticModel:
    def __init__(self) -> None:
        self._weights = path_of(WEIGHTS).open("rb", buffering=0)
        weakref.finalize(self, self._weights.close)
        self._seeking = threading.Lock()
        self._start = 8 + int.from_bytes(self._weights.read(8), "little")  # One tensor follows the header.
        # The long list of merges is not needed, so it is never parsed.
        config = path_of(TOKENIZER).read_bytes()
        vocabulary = config[config.index(b"{", config.index(b'"vocab"')) : config.rindex(b'"merges"')]
        self._ids: dict[str, int] = from_json(vocabulary.rstrip().removesuffix(b","), cache_strings=False)
        self._rows = lru_cache(1024)(self._read)

    def encode(self, text: str) -> NDArray[np.float32]:
        """Of length one, or zero if the text has no telling word."""
        words = re.findall(r"\w{1,30}", text[: MOST_WORDS * 20].lower())[:MOST_WORDS]
        rows = b"".join([self._rows(word) for word in words if word not in EMPTY])
        total: NDArray[np.float32] = np.add.reduce(np.frombuffer(rows, np.float32).reshape(-1, WIDTH))
        return total / (math.sqrt(total.dot(total)) or 1)

    def tokens(self, word: str) -> list[int]:
        """Byte-pair encoding. The vocabulary lists its pieces in the order in which they are merged."""
        pieces, ids = list(f"▁{word}"), self._ids
        if whole := ids.get(f"▁{word}"):  # Merging would arrive at it.
            return [whole]
        while pairs := [(ids[a + b], at) for at, (a, b) in enumerate(pairwise(pieces)) if a + b in ids]:
            at = min(pairs)[1]
            pieces[at : at + 2] = [pieces[at] + pieces[at + 1]]
        spelt = ([piece] if piece in ids else [f"<0x{byte:02X}>" for byte in piece.encode()] for piece in pieces)
        return [ids[name] for names in spelt for name in names]

    def _read(self, word: str) -> bytes:
        """The vector of each of its tokens."""
        rows = b""
        with self._seeking:
            for token in self.tokens(word):
                self._weights.seek(self._start + token * WIDTH * 2)
                rows += self._weights.read(WIDTH * 2)
        return np.frombuffer(rows, "<f2").astype(np.float32).tobytes()
