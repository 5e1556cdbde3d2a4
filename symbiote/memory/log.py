"""The truth: what the lines of memory's log hold, which is records and their use."""

from dataclasses import dataclass
from functools import cache

from pydantic import TypeAdapter

from symbiote.core.errors import DiskErrors
from symbiote.core.memory import Record

FOLDER = "memory"
RECORDS = f"{FOLDER}/records"


@dataclass(frozen=True)
class Use:
    """These records, named by the digests of their ids, were shown together."""

    used: list[int]
    at: float


@dataclass(frozen=True)
class Verdict:
    judged: int
    helpful: bool


Line = Record | Use | Verdict


@cache
def _adapter() -> TypeAdapter[Line]:
    return TypeAdapter(Line, config={"cache_strings": "keys"})


def encode(line: Line) -> bytes:
    return _adapter().dump_json(line)


def decode(line: bytes) -> Line | None:
    try:
        return _adapter().validate_json(line)
    except ValueError:
        return None


@cache
def writing() -> DiskErrors:
    return DiskErrors("Memory cannot use its disk: {}. Check the space and the rights.")
