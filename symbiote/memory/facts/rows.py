"""What the log of facts holds. Of the rows with one key, the newest counts."""

from dataclasses import dataclass

from symbiote.core.facts import Fact
from symbiote.memory.facts.finding import plain
from symbiote.storage.interface import Row


@dataclass
class Kept(Row, name="fact"):
    """The key is the fact's id."""

    fact: Fact
    weight: int
    topics: tuple[str, ...] = ()
    change: bool = False
    """It says that something is no longer as it was."""
    replaces: tuple[str, ...] = ()
    """These are hidden for as long as this one is kept."""
    retired: bool = False


@dataclass
class Cursor(Row, name="facts.cursor"):
    """How far the records have been read. The key is the identity of their log."""

    end: int


@dataclass
class Ranking(Row, name="facts.ranking"):
    """The key is the audience."""

    ids: tuple[str, ...]


@dataclass
class Reflected(Row, name="facts.reflected"):
    """The key is the audience."""


def wording(fact: Fact) -> str:
    """The same for two facts that say the same."""
    return fact.speaker + plain(fact.text).rstrip(".! ")
