"""What people see of the journals: the list of chats, and what was said in one."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Literal
from urllib.parse import quote

from symbiote.agent.session.store import SessionStore, opening
from symbiote.core.errors import StorageError
from symbiote.core.events import Accepted, ReplyQueued, Sent, SentFile
from symbiote.core.inbound import NoticeKind
from symbiote.core.people import Person
from symbiote.core.text import shorten
from symbiote.storage.interface import Log


@dataclass(frozen=True)
class Download:
    """A file that the agent has sent. Its `url` takes a token that may read the chat."""

    id: str
    name: str
    mime: str
    size: int
    url: str


@dataclass(frozen=True)
class Said:
    seq: int
    role: Literal["user", "assistant"]
    text: str
    at: str
    files: tuple[Download, ...] = field(default=(), kw_only=True)
    notice: NoticeKind = field(default="", kw_only=True)


@dataclass(frozen=True)
class Listing:
    id: str
    title: str
    channel: str
    audience: str
    updated_at: str
    archived: bool
    parent: str | None
    match: str = ""
    """In a search, the words around what was found."""


def iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def downloads(session_id: str, reply: ReplyQueued) -> tuple[Download, ...]:
    folder = f"/api/v1/sessions/{quote(session_id, safe='')}/files"
    return tuple(Download(it.id, it.name, it.mime, it.size, f"{folder}/{quote(it.id, safe='')}") for it in reply.files)


def sent_file(journal: Log, file_id: str) -> SentFile | None:
    replies = (event for event in journal.backwards() if isinstance(event, ReplyQueued))
    return next((file for reply in replies for file in reply.files if file.id == file_id), None)


def said(journal: Log) -> Iterator[Said]:
    """Newest first."""
    for event in journal.backwards():
        if isinstance(event, Accepted) and event.message.traits.in_transcript:
            yield Said(event.seq, "user", event.message.text, iso(event.at))
        elif isinstance(event, ReplyQueued) and event.files and (first := opening(journal)):
            files = downloads(first.session_id, event)
            yield Said(event.seq, "assistant", event.shown, iso(event.at), files=files, notice=event.notice)
        elif isinstance(event, ReplyQueued) and event.shown:
            yield Said(event.seq, "assistant", event.shown, iso(event.at), notice=event.notice)
        elif isinstance(event, Sent) and event.text:
            yield Said(event.seq, "assistant", event.text, iso(event.at))


def listing(sessions: SessionStore, journal: Log) -> Listing | None:
    with suppress(StorageError):  # of a newer format
        if (first := opening(journal)) and (modified := journal.modified()):
            updated, archived = iso(modified), journal.archived
            title, parent = shorten(first.text, 60), first.lineage[-1] if first.lineage else None
            return Listing(first.session_id, title, first.chat.channel, first.audience, updated, archived, parent)
    return None


def listings(sessions: SessionStore, person: Person, starting: str = "") -> list[Listing]:
    """The sessions that this person may see, the most recent first."""
    found = (listing(sessions, journal) for journal in sessions.journals(starting=starting))
    visible = [each for each in found if each and person.may_read(each.audience)]
    return sorted(visible, key=lambda each: each.updated_at, reverse=True)


def as_markdown(session: Listing, messages: list[Said]) -> str:
    parts = [f"## {each.role.capitalize()}, {each.at[:16].replace('T', ' ')} UTC\n\n{each.text}" for each in messages]
    return "\n\n".join([f"# {session.title}", *parts]) + "\n"
