"""What people see of the journals: the list of chats, and what was said in one."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from symbiote.core.errors import StorageError
from symbiote.core.events import Accepted, ReplyQueued, Sent
from symbiote.core.people import Person
from symbiote.core.text import shorten
from symbiote.journal.file import Journal
from symbiote.journal.shelf import Shelf, opening


@dataclass(frozen=True)
class Said:
    seq: int
    role: Literal["user", "assistant"]
    text: str
    at: str


@dataclass(frozen=True)
class Listing:
    id: str
    title: str
    channel: str
    audience: str
    updated_at: str
    archived: bool


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def said(journal: Journal) -> Iterator[Said]:
    """Newest first."""
    for event in journal.backwards():
        if isinstance(event, Accepted) and event.message.source in ("person", "overheard", "parent"):
            yield Said(event.seq, "user", event.message.text, iso(event.at))
        elif isinstance(event, ReplyQueued | Sent) and event.text:
            yield Said(event.seq, "assistant", event.text, iso(event.at))


def listings(shelf: Shelf, person: Person, starting: str = "") -> list[Listing]:
    """The sessions that this person may see, the most recent first."""
    found = []
    for journal in shelf.journals(starting=starting):
        with suppress(FileNotFoundError, StorageError):  # just moved, or of a newer format
            first = opening(journal)
            if first and (person.is_owner or first.audience == person.audience):
                updated, archived = iso(journal.path.stat().st_mtime), journal.path.parent == shelf.archived
                title = shorten(first.text, 60)
                found.append(Listing(first.session_id, title, first.chat.channel, first.audience, updated, archived))
    return sorted(found, key=lambda listing: listing.updated_at, reverse=True)
