"""Takes the schedule's messages in at the one door, and reports how each ended."""

import asyncio
from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from itertools import takewhile

from symbiote.agent.gateways.briefing import Briefing
from symbiote.agent.gateways.job_sessions import JobSessions
from symbiote.agent.gateways.run_end import events_of, last_reply, until_idle
from symbiote.agent.session.authority import Authority
from symbiote.agent.session.host import SessionHost
from symbiote.agent.session.repeats import unsaid
from symbiote.agent.session.session import Session
from symbiote.agent.session.session_ids import main_id
from symbiote.agent.session.state import State
from symbiote.agent.session.store import opening
from symbiote.agent.turn.memory_sync import MemorySync
from symbiote.channels.http import chat_of
from symbiote.core.errors import Busy, Forbidden, Stopping, StorageError, SymbioteError
from symbiote.core.events import Accepted, Event, ReplyQueued, Sent, SentFile, ToolStarted
from symbiote.core.inbound import Inbound, Job, traits_of
from symbiote.core.people import OWNER, Person
from symbiote.core.schedule import PermitView, Result, RunOutcome

RETRY = 2.0


@dataclass
class AgentScheduleGateway:
    agent: SessionHost
    memory_sync: MemorySync
    home_chat: Callable[[], Session | None]
    authority: Authority
    may_prompt: Callable[[Person], bool]
    jobs: JobSessions
    briefing: Briefing

    def address(self, person: Person, session_id: str) -> Inbound:
        state = self.agent.session(session_id).state
        first = state.first
        if first and first.audience != first.chat.audience(person):
            raise Forbidden(f"The session {session_id} is somebody else's.")
        if first and first.lineage:  # A sub-agent's task belongs to the chat that it works for.
            return self.address(person, first.lineage[0])
        links = tuple(state.history.links)
        if first and (job := (state.turn.opener if state.turn else first).job):
            return replace(self.address(person, job.reports_to), links=links)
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

    def unsaid(self, session_id: str, text: str, since: float, calls: Container[str] | None = None) -> str:
        """With `calls`, only what those sent counts."""
        sent = []
        for event in takewhile(lambda each: each.at >= since, self.agent.sessions.journal(session_id).backwards()):
            if isinstance(event, Sent):
                sent.append((event.call_id, event.text))
            elif isinstance(event, Accepted) and event.message.traits.verbatim:
                sent.append((event.message.id, event.message.text))
        return unsaid(text, [words for call, words in reversed(sent) if calls is None or call in calls])

    async def post(self, message: Inbound, files: tuple[SentFile, ...] = ()) -> None:
        while True:
            try:
                return await self.agent.accept(message, files=files)
            except (Busy, StorageError):
                await asyncio.sleep(RETRY)

    async def carry(self, message: Inbound) -> Result:
        if not self.authority.may_run_task(message.sender, message.chat):
            return Result("failed", "Whoever set it is no longer admitted, or their token or group has been removed.")
        if (
            message.traits.starts_turn
            and (message.job or not message.traits.routine)
            and not self.may_prompt(message.sender)
        ):
            return Result("failed", "The guest who set it may no longer set tasks that prompt the agent.")
        if message.recall_since and not await self.memory_sync.since(message.audience, message.recall_since):
            return Result("silent")
        if not (addressed := self._addressed(message)):
            return Result("failed", "Its chat is no longer admitted.")
        if addressed.briefing:
            addressed = await self.briefing.gathered(addressed)
        if addressed.traits.verbatim:
            addressed = replace(addressed, notice="reminder")
        if not addressed.job:
            return await self._outcome(addressed)
        return await self._run(addressed, addressed.job)

    def permits(self, job: str) -> list[PermitView]:
        return self.jobs.permits(job)

    def revoke(self, job: str) -> None:
        self.jobs.revoke(job)

    async def discard(self, job: str) -> None:
        await self.jobs.discard(job)

    def _addressed(self, message: Inbound) -> Inbound | None:
        """If its chat has ceased to be the owner's, it is for the home chat. Anybody else's has nowhere to go."""
        journal = self.agent.sessions.journal(message.job.reports_to if message.job else message.session_id)
        first, heard = opening(journal), self.authority.may_hear(journal, message.chat)
        if message.audience != "owner" or (heard and (not first or first.audience == "owner")):
            return message if heard else None
        home = self.home()[0]
        if message.job:
            return replace(message, chat=home.chat, job=replace(message.job, reports_to=home.session_id))
        return replace(message, session_id=home.session_id, chat=home.chat, agent="")

    async def _run(self, message: Inbound, job: Job) -> Result:
        if message.id not in self.agent.session(message.session_id).state.outcomes:
            await self.jobs.trim(message.session_id)
        result = await self._outcome(message)
        session = self.agent.session(message.session_id)
        reply = session.outcome(message.id)
        if reply and session.state.children:
            await until_idle(self.agent, message.session_id)
            session = self.agent.session(message.session_id)
            reply = last_reply(session, message.id)
            result = _result_of(session.state, reply) if reply else Result("stopped")
        return await self._report(message, job, result, reply.files if reply else ())

    async def _report(self, message: Inbound, job: Job, result: Result, files: tuple[SentFile, ...]) -> Result:
        """Send a run's result to its chat, under the run's id, so that it goes once."""
        if result.outcome not in ("answered", "failed"):
            return result
        session, text = self.agent.session(message.session_id), result.text
        if result.outcome == "failed":
            text = f"The {job.label} failed. {text}"
        elif sends := _sends(session, message.id):
            text = self.unsaid(job.reports_to, text, min(sends.values()), sends)
        if not (text or files):
            return result
        notice = Inbound(
            session_id=job.reports_to,
            id=message.id,
            text=text or ", ".join(file.name for file in files),
            sender=message.sender,
            chat=message.chat,
            source="result" if result.outcome == "answered" else "notice",
            notice="task",
            agent=message.agent,
            untrusted=result.untrusted or message.untrusted,
        )
        addressed = self._addressed(notice)  # A run may have waited for days.
        if not addressed:
            return Result("failed", "Its chat is no longer admitted.")
        sent = await self._outcome(addressed, files)
        await self.memory_sync.absorb(self.agent.session(addressed.session_id))
        return sent if sent.outcome == "failed" else result

    async def _outcome(self, message: Inbound, files: tuple[SentFile, ...] = ()) -> Result:
        try:
            await self.post(message, files)
        except Stopping:
            raise asyncio.CancelledError from None  # The run goes on at the next start.
        except SymbioteError as error:
            return Result("failed", str(error))
        while True:
            session = self.agent.session(message.session_id)
            with session.watch() as feed:
                result = _result(session, message.id)
                while not result and (item := await anext(feed, None)):
                    result = _result(session, message.id) if isinstance(item, Event) else None
            result = result or (Result("stopped") if session.closed else None)
            if result:
                return Result("delivered") if message.traits.verbatim and result.outcome == "answered" else result

    def answer(self, session_id: str, message_id: str) -> Result | None:
        return _result(self.agent.session(session_id), message_id)


def _sends(session: Session, message_id: str) -> dict[str, float]:
    """The calls by which a run has sent messages itself, with their times."""
    events = events_of(session, message_id)
    return {each.call_id: each.at for each in events if isinstance(each, ToolStarted) and each.tool == "message"}


def _result(session: Session, message_id: str) -> Result | None:
    state = session.state
    if message_id not in state.outcomes:
        return Result("stopped")  # Its chat was deleted.
    reply = session.outcome(message_id)
    if not reply or reply.outcome == "awaiting_approval":
        return None
    if not traits_of(reply.chat).in_journal:  # A room has it once it is written, whatever becomes of the mirror.
        if reply.seq in state.unsent:
            return None
        if reply.seq in state.undelivered:
            return Result("failed", state.undelivered[reply.seq])
    return _result_of(state, reply)


def _result_of(state: State, reply: ReplyQueued) -> Result:
    failed = reply.outcome in ("failed", "refused") or reply.seq in state.unfinished
    outcome: RunOutcome = (
        "stopped" if reply.outcome == "stopped" else "answered" if reply.text or reply.files else "silent"
    )
    return Result("failed" if failed else outcome, reply.text, reply.untrusted)
