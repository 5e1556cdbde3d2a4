"""The note which says that the stores under state/ are the cache of a database, and of which."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from symbiote.config.files import replace_file
from symbiote.storage.files.jsonl import make_folder
from symbiote.storage.local import LocalFiles

SIZE = 256  # Less than a sector, so that a write in place is whole.


@dataclass
class CacheMark:
    home: str
    """The identity of the home that the database holds."""
    term: str = ""
    commit: int = 0
    """The newest commit that the cache has seen, and the term that it was seen in. No term while it is moving in."""
    checked: float = 0
    """When the cache was last compared with the database."""
    left: bool = False
    """The home has since been written without the database."""

    @classmethod
    def read(cls, state: Path) -> Self | None:
        """Without a readable mark the files count as a home of their own, which nothing overwrites."""
        try:
            return cls(**json.loads(LocalFiles(state).cache_mark.read_bytes()))
        except (FileNotFoundError, ValueError, TypeError):
            return None

    def write(self, state: Path) -> None:
        path = LocalFiles(state).cache_mark
        make_folder(path.parent)
        replace_file(path, self._bytes())

    def update(self, state: Path) -> None:
        """Cheaper than `write`. A power cut may leave the one before."""
        with open(LocalFiles(state).cache_mark, "r+b", buffering=0) as file:
            file.write(self._bytes())

    def _bytes(self) -> bytes:
        return json.dumps(vars(self)).encode().ljust(SIZE)
