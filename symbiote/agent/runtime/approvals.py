"""Calls that wait for the owner. A held turn is only a state of its journal, so it survives a restart."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any, Literal

from symbiote.agent.runtime.agent import Agent
from symbiote.agent.runtime.commands import COMMAND
from symbiote.agent.runtime.home_chat import HomeChat
from symbiote.agent.runtime.questions import as_text, question, yes_or_no
from symbiote.agent.session.history import quotes
from symbiote.agent.session.session import Session
from symbiote.agent.session.store import opening
from symbiote.agent.session.views import iso
from symbiote.core.errors import Forbidden, Invalid, NotFound
from symbiote.core.events import ApprovalAsked, ApprovalDecided, ReplyQueued
from symbiote.core.inbound import Inbound, Job
from symbiote.storage.system import Permit, System

Scope = Literal["once", "chat", "task", "always"]
SCOPES: dict[str, Scope] = {"once": "once", "chat": "chat", "task": "task", "always": "always"}
QUOTED = 100  # characters of a quote that must be the question's; a service may cut the rest


@dataclass(frozen=True)
class Approval:
    id: str
    session_id: str
    tool: str
    arguments: dict[str, Any]
    reason: str
    widens: tuple[str, ...]
    expires_at: str
    description: str
    """What the call will do, in plain words."""
    sources: tuple[str, ...]
    """Where the untrusted text came from that the agent had read."""
    task: str | None
    """The task, webhook or mail rule that asks, in words. Only then can the scope be `task`."""


@dataclass
class Approvals:
    agent: Agent
    home: HomeChat
    system: System

    def ask(self, session: Session, asked: ApprovalAsked) -> None:
        turn = session.state.turn
        assert turn
        asker = next((each for each in reversed(turn.messages) if each.by_person), None)
        here = session.private and asker is not None and not asker.chat_traits.peer
        sources = session.state.sources
        home = self.home.attended() if asker and asker.unattended else None
        unread = asker and home and home.state.first and home.state.first.chat != asker.chat
        if unread or not here:  # Told first: after a crash in between, the owner is asked again rather than never.
            job = self._job(session)
            text = question(asked, sources, f" in the chat {session.id}", job)
            self.home.tell(text, asked.call_id, for_job=bool(job and asked.widens), once_only=not asked.widens)
        text = "That needs my owner's approval. I have asked." if asker else ""
        if here:
            text = question(asked, sources, "")
        answers = tuple(message.id for message in turn.messages)
        reply = ReplyQueued(
            text,
            (asker or turn.opener).chat,
            answers,
            "awaiting_approval",
            approval=asked.call_id if here else "",
            once_only=not asked.widens,
            untrusted=session.state.tainted,
        )
        session.record(asked, reply)

    def pending(self) -> list[Approval]:
        return [
            Approval(
                held.call_id,
                session.id,
                held.tool,
                json.loads(held.arguments),
                held.reason,
                held.widens,
                iso(held.expires),
                held.description or f"run {held.tool}",
                session.state.sources,
                job.label if (job := self._job(session)) else None,
            )
            for session, held in self._held()
            if not session.state.release()
        ]

    async def decide(self, approval_id: str, approve: bool, scope: Scope = "once", by: Inbound | None = None) -> str:
        """Returns what was done. If `by` was said in the held chat, the turn's answer will be its answer."""
        await self.agent.recovered.wait()
        found = [(session, held) for session, held in self._held() if held.call_id.lower() == approval_id.lower()]
        if not found or found[0][0].state.release():
            raise NotFound(f"No approval {approval_id} is waiting. It may have expired or been withdrawn.")
        session, held = found[0]
        if approve and scope != "once" and not held.widens:
            raise Invalid("A call like this is asked about each time, so it can only be approved once. It still waits.")
        root = self.agent.job_session_of(session)
        if approve and scope == "task" and not root:
            raise Invalid("No task made this call. Approve it once, for its chat or always.")
        permitted = (held.lasting if scope == "once" else held.widens) if approve else ()
        holder = root if root and scope == "task" else session
        where = "" if scope == "always" else holder.id
        if permits := [
            Permit(hashlib.sha256(f"{where} {what}".encode()).hexdigest()[:8], what, where) for what in permitted
        ]:
            self.system.put(*permits)
        joins = by.id if by and by.session_id == session.id else ""
        session.record(ApprovalDecided(held.call_id, "approved" if approve else "denied", joins))
        self.agent.runner.wake(session)
        await session.journal.sync()
        return ("Approved." if approve else "Denied.") + "".join(
            f" Undo with /permits undo {each.key}." for each in permits
        )

    async def undo(self, permit_id: str) -> None:
        if permit_id not in self.system.rows(Permit):
            raise NotFound(f"There is no permit {permit_id}.")
        self.system.remove(Permit, permit_id)
        await self.system.sync()

    async def expire(self) -> None:
        for session, _ in self._held():
            self.agent.runner.wake(session)

    def answer(self, session: Session, message: Inbound) -> str:
        """The command that the owner's yes or no stands for, if the call last shown in this private chat waits."""
        asked = session.state.shown_question()
        if not asked or not session.private or message.untrusted or message.images or message.chat_traits.peer:
            return ""
        if not quotes(message.quoted[:QUOTED], asked.text) or all(each.id != asked.approval for each in self.pending()):
            return ""
        return yes_or_no(message.text)

    async def command(self, approve: bool, session: Session, message: Inbound, words: str) -> str:
        _check_owner_in_private(session, message)
        if not COMMAND.match(message.text):
            asked = session.state.question
            if not asked or asked.seq > session.state.waiting[message.id].seq:
                return "Something else came in between, so I decided nothing. Answer with /approve ID or /deny ID."
            return await self.decide(asked.approval, approve, by=message)
        scopes = [SCOPES[word] for word in words.lower().split() if word in SCOPES]
        ids = [word for word in words.split() if word.lower() not in SCOPES]
        await self.agent.recovered.wait()
        pending = self.pending()
        likely = [each for each in pending if each.session_id == session.id] or pending
        if not ids and len(likely) != 1:
            lines = [f"- {each.id}: {as_text(each.tool)} in {as_text(each.session_id)}" for each in likely]
            return "\n".join(["Say which one:", *lines]) if lines else "Nothing is waiting for approval."
        return await self.decide(ids[0] if ids else likely[0].id, approve, scopes[0] if scopes else "once", message)

    async def permits_command(self, session: Session, message: Inbound, words: str) -> str:
        _check_owner_in_private(session, message)
        if words.lower().startswith("undo "):
            await self.undo(words.split()[1])
            return "Undone. That will be asked again."
        rows = self.system.rows(Permit).values()
        lines = [f"- {row.key}: {as_text(row.what)} ({self._place(row)})" for row in rows]
        return "\n".join([*lines, "Take one back with /permits undo ID."]) if lines else "There are no permits."

    def _place(self, permit: Permit) -> str:
        if label := self.task_of(permit):
            return f"for the {as_text(label)}"
        return f"in {as_text(permit.session_id)}" if permit.session_id else "always"

    def task_of(self, permit: Permit) -> str | None:
        first = opening(self.agent.sessions.journal(permit.session_id)) if permit.session_id else None
        return first.job.label if first and first.job else None

    def _held(self) -> list[tuple[Session, ApprovalAsked]]:
        sessions = list(self.agent.loaded.values())
        return [(session, turn.held) for session in sessions if (turn := session.state.turn) and turn.held]

    def _job(self, session: Session) -> Job | None:
        root = self.agent.job_session_of(session)
        return root.state.job if root else None


def _check_owner_in_private(session: Session, message: Inbound) -> None:
    if not (session.private and message.by_person):
        raise Forbidden("Only my owner decides that, in a private chat.")
