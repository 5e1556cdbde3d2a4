"""What came unasked and has not been read: reminders, tasks' results and approvals.

A row only points into a journal, so there is no second copy of the words to forget.
"""

import asyncio
import logging
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace

from symbiote.agent.runtime.agent import Agent
from symbiote.agent.session.store import opening
from symbiote.agent.session.watchers import Feed
from symbiote.core import events as ev
from symbiote.core.erasure import Erasure
from symbiote.core.errors import StorageError
from symbiote.core.inbound import new_id, traits_of
from symbiote.core.memory import FORGOTTEN
from symbiote.core.people import ROOM
from symbiote.core.text import shorten
from symbiote.storage.interface import Row, Storage
from symbiote.storage.stores import Store

log = logging.getLogger(__name__)

MOST_UNREAD = 50
CHANGES = ".notices"
"""No session can have this id. Those who watch it are hung up on with all others when the daemon stops."""
TITLES = {
    "reminder": "Reminder",
    "task": "Task finished",
    "heartbeat": "Heartbeat",
    "message": "New message",
    "approval": "Approval needed",
}


@dataclass
class Unread(Row, name="unread"):
    """An approval's key is its id."""

    kind: str
    audience: str
    agent: str
    session_id: str
    """The chat in which it is read."""
    words_in: str
    words_at: int
    """The session and the event that hold its words."""
    shown: bool = False
    """A page has shown it."""
    to_push: bool = True


@dataclass(frozen=True)
class Notice:
    id: str
    kind: str
    title: str
    text: str
    session_id: str
    shown: bool


class Notices(Store):
    def __init__(self, agent: Agent, storage: Storage) -> None:
        self._agent, self._table = agent, storage.table("notices")
        agent.watchers.on_event = self._heard

    @property
    def rows(self) -> dict[str, Unread]:
        return self._table.rows(Unread)

    def watch(self) -> AbstractContextManager[Feed]:
        """An item comes whenever anybody's notices change."""
        return self._agent.watchers.watch(CHANGES)

    def of(self, audience: str, agent: str = "") -> list[Unread]:
        """With `agent`, only those from chats with it."""
        return [row for row in self.rows.values() if row.audience == audience and agent in ("", row.agent)]

    async def worded(self, rows: list[Unread]) -> list[Notice]:
        texts = await asyncio.to_thread(lambda: [self._words(row) for row in rows]) if rows else []
        return [
            Notice(row.key, row.kind, TITLES[row.kind], shorten(text, 200), row.session_id, row.shown)
            for row, text in zip(rows, texts, strict=True)
            if text
        ]

    def mark_shown(self, rows: Iterable[Unread]) -> None:
        if changed := [replace(row, shown=True, to_push=False) for row in rows if not row.shown]:
            self._table.put(*changed)

    def mark_pushed(self, row: Unread) -> None:
        self._table.put(replace(row, to_push=False))

    async def sync(self) -> None:
        await self._table.sync()

    def remove(self, rows: Iterable[Unread]) -> None:
        if keys := [row.key for row in rows]:
            self._table.remove(Unread, *keys)
            self._changed()

    async def erase(self, erasure: Erasure) -> None:
        rows = list(self.rows.values())
        left = {notice.id for notice in await self.worded(rows)}
        self.remove(row for row in rows if row.key not in left and row.key in self.rows)
        self._changed()

    async def delete_chat(self, session_id: str) -> None:
        self.remove(row for row in self.rows.values() if session_id in (row.session_id, row.words_in))

    def _heard(self, session_id: str, event: ev.Event) -> None:
        try:
            match event:
                case ev.ReplyQueued(approval=key) if key:  # The home chat is asked before the call is held.
                    if key not in self.rows:
                        self._add(key, "approval", session_id, event)
                case ev.ReplyQueued(notice=kind) if kind:
                    if kind != "message" or event.chat.channel != ROOM:
                        self._add(new_id(), kind, session_id, event)
                case ev.ApprovalAsked(call_id=key) if key in self.rows:
                    self._table.put(replace(self.rows[key], words_in=session_id, words_at=event.seq))
                case ev.ApprovalAsked(call_id=key):
                    self._add(key, "approval", session_id, event)
                case ev.ApprovalDecided(call_id=key) if key in self.rows:
                    self.remove([self.rows[key]])
                case ev.Accepted(message=message) if self.rows and message.by_person and not message.unattended:
                    # Who writes in a chat has read it, on a chat service too.
                    self.remove(row for row in self.of(message.audience) if row.session_id == session_id)
        except StorageError as error:
            log.warning("The unread marks were not updated: %s", error)

    def _add(self, key: str, kind: str, session_id: str, event: ev.Event) -> None:
        first = opening(self._agent.sessions.journal(session_id))
        if not first:
            return
        audience = "owner" if kind == "approval" or first.chat.channel == ROOM else first.audience
        to_push = traits_of(first.chat).in_journal or audience != first.audience  # A chat service rings by itself.
        if not audience.startswith("group:"):
            self._table.put(Unread(key, kind, audience, first.agent, session_id, session_id, event.seq, False, to_push))
            self.remove(self.of(audience)[:-MOST_UNREAD])
            self._changed()

    def _words(self, row: Unread) -> str:
        events = self._agent.sessions.journal(row.words_in).backwards()
        match next((each for each in events if each.seq <= row.words_at), None):
            case ev.ApprovalAsked(description=description, tool=tool):
                return f"May I {description or f'run {tool}'}?"
            case ev.ReplyQueued(text=text) if text != FORGOTTEN:
                return text
        return ""

    def _changed(self) -> None:
        self._agent.watchers.publish(CHANGES, ev.Reset())
