"""The system journal. Its tables are all declared here, so that whoever opens it can read every line."""

from dataclasses import dataclass
from pathlib import Path

from symbiote.core.people import Person
from symbiote.core.redact import Redactor
from symbiote.journal.table import Row, Tables


@dataclass
class Token(Row, name="token"):
    """The key is the token's SHA-256."""

    person: Person


@dataclass
class Block(Row, name="block"):
    """A block of core memory."""

    audience: str
    label: str
    text: str


@dataclass
class Forget(Row, name="forget"):
    """Forgetting that has begun. The followers are records that quote the others."""

    ids: tuple[str, ...]
    followers: tuple[str, ...]


class System(Tables):
    def __init__(self, state: Path, redact: Redactor) -> None:
        super().__init__(state / "system.jsonl", redact)
