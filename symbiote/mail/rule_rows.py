"""A mail rule, and how far it has read."""

from dataclasses import dataclass

from symbiote.core.mail_rules import Terms
from symbiote.storage.interface import Row


@dataclass(frozen=True, kw_only=True)
class Cursor:
    numbering: str = ""
    """The account and the folder's UIDVALIDITY. UIDs compare only while it stays."""
    uid: int = 0
    """The last letter that has been seen to."""
    through: int = 0
    """The end of a look that is under way. After a crash the look takes the same letters, so no run is doubled."""
    seen: tuple[str, ...] = ()
    """Digests of the latest matches, by which a letter is known under another UID."""


@dataclass
class MailRule(Row, name="mail.rule"):
    terms: Terms
    made: float
    cursor: Cursor
    started: tuple[float, ...] = ()
    """When its latest runs began."""
    sources: tuple[str, ...] = ()

    @property
    def job(self) -> str:
        return f"mail:{self.key}"


@dataclass(frozen=True)
class Wake:
    """The input of one run: a letter, or a list of many."""

    delivery: str
    text: str


@dataclass(frozen=True)
class News:
    cursor: Cursor
    """Where the rule stands once these runs have begun."""
    wakes: tuple[Wake, ...] = ()
    problem: str = ""
