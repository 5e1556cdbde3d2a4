"""Takes the schedule's messages in at the one door, and reports how each ended."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import takewhile

from symbiote.agent.session.authority import Authority
from symbiote.agent.session.host import SessionHost
from symbiote.agent.session.repeats import unsaid
from symbiote.agent.session.session import Session
from symbiote.agent.session.session_ids import main_id
from symbiote.agent.session.state import State
from symbiote.agent.session.store import opening
from symbiote.agent.turn.memory_sync import MemorySync
from symbiote.channels.http import chat_of
from symbiote.core.errors import Busy, Forbidden, StorageError, SymbioteError
from symbiote.core.events import Accepted, Event, Sent
from symbiote.core.inbound import Inbound, traits_of
from symbiote.core.people import OWNER, Person
from symbiote.core.schedule import Result, RunOutcome

RETRY = 2.0


@dataclass
class AgentScheduleGateway:
    agent: SessionHost
    memory_sync: MemorySync
    home_chat: Callable[[], Session | None]
    authority: Authority
    may_prompt: Callable[[Person], bool]

    def address(self, person: Person, session_id: str) -> Inbound:
        state = self.agent.session(session_id).state
        first = state.first
        if first and first.audience != first.chat.audience(person):
            raise Forbidden(f"The session {session_id} is somebody else's.")
        if first and first.lineage:  # A sub-agent's task belongs to the chat that it works for.
            return self.address(person, first.lineage[0])
        links = tuple(state.history.links)
        unread = first and not first.read_later
        if unread and (state.agent or not person.is_owner):
            raise Forbidden("Nothing can be delivered to this chat later, so it cannot have tasks.")
        if unread or (state.turn and state.turn.opener.traits.routine):
            return replace(self.home()[0], sender=person, links=links)
        chat = first.chat if first else chat_of(session_id)
        return Inbound(
            session_id=session_id, text="", sender=person, chat=chat, source="notice", links=links, agent=state.agent
        )

    def home(self) -> tuple[Inbound, float]:
        session = self.home_chat() or self.agent.session(main_id(self.agent.sessions, OWNER))
        chat = session.state.first.chat if session.state.first else chat_of(session.id)
        return Inbound(session_id=session.id, text="", sender=OWNER, chat=chat, source="notice"), session.state.heard

    def unsaid(self, session_id: str, text: str, since: float) -> str:
        sent = []
        for event in takewhile(lambda each: each.at >= since, self.agent.sessions.journal(session_id).backwards()):
            if isinstance(event, Sent):
                sent.append(event.text)
            elif isinstance(event, Accepted) and event.message.traits.verbatim:
                sent.append(event.message.text)
        return unsaid(text, sent[::-1])

    async def post(self, message: Inbound) -> None:
        while True:
            try:
                return await self.agent.accept(message)
            except (Busy, StorageError):
                await asyncio.sleep(RETRY)

    async def carry(self, message: Inbound) -> Result:
        if not self.authority.may_run_task(message.sender, message.chat):
            return Result("failed", "Whoever set it is no longer admitted, or their token or group has been removed.")
        if message.traits.starts_turn and not message.traits.routine and not self.may_prompt(message.sender):
            return Result("failed", "The guest who set it may no longer set tasks that prompt the agent.")
        if message.recall_since and not await self.memory_sync.since(message.audience, message.recall_since):
            return Result("silent")
        journal = self.agent.sessions.journal(message.session_id)
        first, heard = opening(journal), self.authority.may_hear(journal, message.chat)
        if message.audience == "owner" and (not heard or (first and first.audience != "owner")):
            home = self.home()[0]  # Since the task was set, its chat has ceased to be the owner's.
            message = replace(message, session_id=home.session_id, chat=home.chat)
        elif not heard:
            return Result("failed", "Its chat is no longer admitted.")
        try:
            await self.post(message)
        except SymbioteError as error:
            return Result("failed", str(error))
        while True:
            session = self.agent.session(message.session_id)
            with session.watch() as feed:
                result = _result(session.state, message.id)
                while not result and (item := await anext(feed, None)):
                    result = _result(session.state, message.id) if isinstance(item, Event) else None
            result = result or (Result("stopped") if session.closed else None)
            if result:
                return Result("delivered") if message.traits.verbatim and result.outcome == "answered" else result

    def answer(self, session_id: str, message_id: str) -> Result | None:
        return _result(self.agent.session(session_id).state, message_id)


def _result(state: State, message_id: str) -> Result | None:
    if message_id not in state.outcomes:
        return Result("stopped")  # Its chat was deleted.
    reply = state.outcomes[message_id]
    if not reply or reply.outcome == "awaiting_approval":
        return None
    if not traits_of(reply.chat).in_journal:  # A room has it once it is written, whatever becomes of the mirror.
        if reply.seq in state.unsent:
            return None
        if reply.seq in state.undelivered:
            return Result("failed", state.undelivered[reply.seq])
    failed = reply.outcome in ("failed", "refused") or reply.seq in state.unfinished
    outcome: RunOutcome = "stopped" if reply.outcome == "stopped" else "answered" if reply.text else "silent"
    return Result("failed" if failed else outcome, reply.text, reply.untrusted)
