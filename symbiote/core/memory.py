"""What a memory is, and what the rest of Symbiote asks of the store."""

import hashlib
from collections.abc import Collection, Container, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import BinaryIO, Literal, Protocol

from symbiote.core.text import shorten

Source = Literal["chat", "import", "comb", "archival"]
DateOrder = Literal["dmy", "mdy", "ymd"]
Mode = Literal["standard", "semantic", "temporal", "importance", "emotional"]
GROUPS = "group:*"
"""In a search, stands for the audience of every group."""
FORGOTTEN = "[forgotten]"
"""What a journal holds in place of a forgotten text."""


@dataclass(frozen=True, kw_only=True)
class Record:
    id: str
    text: str
    audience: str
    source: Source
    at: float
    speaker: str = ""
    """A name, if one is known."""
    by_agent: bool = False
    conversation: str = ""
    """For a chat or a note, the session's id. Records that follow each other in one conversation are neighbours."""
    seq: int = 0
    """The event of that session that it came from."""
    untrusted: bool = False
    by_owner: bool = False
    """In an import, the owner wrote it, so facts are taken from it."""


@dataclass(frozen=True)
class Hit:
    record: Record
    score: float
    """From 0 to 1."""


def record_id(session_id: str, origin: int | str) -> str:
    """The same for the same event or call, so that absorbing it twice adds nothing."""
    return hashlib.sha256(f"{session_id} {origin}".encode()).hexdigest()[:16]


class Memory(Protocol):
    async def add(self, records: Sequence[Record]) -> int:
        """Store those whose ids are new, and count them. On return they are searchable and survive a kill."""

    async def commit(self) -> None:
        """Make all that was added survive a power cut, and index it."""

    async def get(self, ids: Collection[str]) -> list[Record]:
        """Those that exist, whatever their audience."""

    async def search(
        self, query: str, audiences: Sequence[str], k: int, mode: Mode | None = None, source: Source | None = None
    ) -> list[Hit]:
        """The best first. It changes nothing."""

    async def recall(self, query: str, audience: str, session_id: str, since: int, known: Container[str]) -> list[Hit]:
        """Those worth showing unasked, if any: the best first, each followed by its corrections.

        The session's own chat from the event `since` on, and the ids in `known`, are in the window already.
        """

    def used(self, ids: Sequence[str]) -> None:
        """These were shown to the model together."""

    async def latest(self, audience: str, source: Source, k: int) -> list[Record]:
        """The newest first."""

    async def feedback(self, record_id: str, helpful: bool) -> None: ...

    async def stats(self, audiences: Sequence[str] | None) -> dict[str, int]:
        """Counts by name, such as `records`, each source and each tier. None means every audience."""


class CoreMemory(Protocol):
    def of(self, audience: str) -> dict[str, str]:
        """Each block's text by its name."""

    async def set(self, audience: str, label: str, text: str, source: str = "") -> None:
        """`source` is that of the call which writes it. The lines that are new are forgotten with that call."""


class Absorbing(Protocol):
    async def catch_up(self) -> int:
        """Add whatever the journals hold and memory does not, and count it."""


class Importing(Protocol):
    async def __call__(self, name: str, file: BinaryIO, audience: str, untrusted: bool) -> str:
        """Import a file, and say how it went."""


def label(record: Record, score: float | None, now: float) -> str:
    """Who said it or else its source, its age, and in a search its relevance, as the model is told them."""
    who = "by you" if record.by_agent else shorten(record.speaker, 40).replace("]", "")
    origin = who or record.source
    if who and record.source in ("comb", "archival"):
        origin = f"{record.source} {who}"
    text = f"{origin}{' (untrusted)' if record.untrusted else ''}, {age(record.at, now)}"
    return text if score is None else f"{text}, {score:.2f}"


def age(then: float, now: float) -> str:
    if now - then > 14 * 86400:
        return f"{datetime.fromtimestamp(0, UTC) + timedelta(seconds=then):%Y-%m-%d}"
    for unit, seconds in ("d", 86400), ("h", 3600), ("min", 60):
        if now - then >= seconds:
            return f"{int((now - then) // seconds)} {unit} ago"
    return "just now"
