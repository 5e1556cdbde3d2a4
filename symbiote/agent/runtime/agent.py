"""The one door: accepts messages, keeps sessions in memory while they matter, and recovers them after a crash."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace

from symbiote.agent.runtime.commands import Commands
from symbiote.agent.runtime.outbox import Outbox
from symbiote.agent.runtime.runner import Runner
from symbiote.agent.session import snapshots
from symbiote.agent.session.outcomes import reply_in
from symbiote.agent.session.session import Session
from symbiote.agent.session.store import SessionStore, opening
from symbiote.agent.session.watchers import Watchers
from symbiote.agent.turn.loop import Loop
from symbiote.config.settings import SessionSettings
from symbiote.core import events as ev
from symbiote.core.errors import Busy, Forbidden, Invalid, NotFound, Stopping, StorageError, SymbioteError
from symbiote.core.inbound import Inbound, Priority, new_id
from symbiote.core.people import Person
from symbiote.core.session_id import check_session_id
from symbiote.security.rates import RateLimit

log = logging.getLogger(__name__)

MOST_LOADED = 100
TICK = 10.0
NOT_ADMITTED = "This was dropped, since its sender is no longer admitted."
Chore = Callable[[], Awaitable[None]]


class Agent:
    def __init__(
        self,
        settings: SessionSettings,
        sessions: SessionStore,
        loop: Loop,
        commands: Commands,
        outbox: Outbox,
        guest_rate: RateLimit,
    ) -> None:
        self._guest_rate = guest_rate
        self.sessions = sessions
        self.commands = commands
        self.loaded: dict[str, Session] = {}
        self.recovered = asyncio.Event()
        """Set once every session that has work left is among the loaded."""
        self.watchers = Watchers()
        self.owner_last_wrote: str | None = None
        self.script_last_wrote: str | None = None
        self._settings = settings
        self.memory_sync = loop.memory_sync
        self.runner = Runner(self.loaded, loop, commands, outbox, settings.max_concurrent)
        self._outbox, self._ending = outbox, loop.ending
        self.authority = outbox.authority
        self._housekeeping: list[asyncio.Task[None]] = []
        self._withdrawn: set[str] = set()
        self._replays = snapshots.Replays()
        self._closed = False

    def set_limits(self, settings: SessionSettings, guest_messages_per_minute: int) -> None:
        self._settings, self._guest_rate.per_minute = settings, guest_messages_per_minute
        self.runner.bus.resize(settings.max_concurrent)

    def start(self, chores: Sequence[Chore]) -> None:
        """The chores run after recovery, and at every tick."""
        self._housekeeping.append(asyncio.create_task(self._keep_house(chores)))

    async def close(self) -> None:
        """Unfinished turns stay as they are in their journals, and resume at the next start."""
        self._closed = True
        for task in self._housekeeping:
            task.cancel()
        await asyncio.gather(
            self.runner.close(), *self._housekeeping, *self._replays.running.values(), return_exceptions=True
        )
        await self._outbox.close()
        await self._commit_memory()
        for session_id in list(self.watchers):
            self.watchers.hang_up(session_id)
        left: Counter[str] = Counter()
        for session in self.loaded.values():
            session.snapshot()
            try:
                if session.state.turn:
                    session.record(ev.TurnPaused())
                elif session.state.settled:
                    session.journal.archive()
            except (StorageError, OSError) as error:
                left[str(error)] += 1
        for cause, count in left.items():
            log.warning("%d of the sessions could not be put away: %s", count, cause)

    async def load(self, session_id: str) -> Session:
        """Like `session`, but a long one that has no snapshot, as after an upgrade, holds up nobody else."""
        if session_id not in self.loaded:
            await self._replays.ready(self.sessions.journal(check_session_id(session_id)))
        return self.session(session_id)

    def session(self, session_id: str) -> Session:
        """Load it if need be, and take up any work that it has left."""
        if session_id not in self.loaded:
            if session_id in self._withdrawn:
                raise Busy(f"The session {session_id} is being deleted. Try again in a moment.")
            self._release(keep=MOST_LOADED - 1)
            session = Session(check_session_id(session_id), self.sessions, self.watchers)
            if session.state.turn and not self._closed:
                session.record(ev.TurnResumed())
            if not self._closed:
                self._drop_unauthorized(session)
            self.loaded[session_id] = session
            for accepted in list(session.state.waiting.values()):
                self.runner.dispatch(session, accepted)
            self.runner.wake(session)
        return self.loaded[session_id]

    async def accept(
        self, message: Inbound, answer: str = "", command: str = "", *, files: tuple[ev.SentFile, ...] = ()
    ) -> None:
        """Returns once the message is on disk. From then on it will get its outcome: `answer`, if given."""
        await self.load(message.session_id)
        await self._take(message, answer, command, files).journal.sync()

    def _take(
        self, message: Inbound, answer: str = "", command: str = "", files: tuple[ev.SentFile, ...] = ()
    ) -> Session:
        if self._closed:
            raise Stopping("Symbiote is stopping. Send the message again once it is back.")
        session = self.session(message.session_id)
        state = session.state
        self.check(message)
        if message.id not in state.outcomes:
            answer = message.text if message.traits.verbatim else answer
            if message.by_person and not answer:
                command = self.commands.recognise(session, message)
            if message.traits.starts_turn and not (answer or command or self._may_act(message)):
                answer = NOT_ADMITTED
            queues = message.traits.starts_turn and command not in ("stop", "status")
            if queues and self.backlog(message.priority) >= self._settings.max_queued:
                raise Busy("Too many messages are waiting, so this one was not taken. Try again soon, or send /stop.")
            if message.by_person and not (command == "stop" and state.turn):
                self.pace(message.sender)
            reply = ev.ReplyQueued(answer, message.chat, (message.id,), untrusted=message.untrusted, files=files)
            if message.traits.verbatim:
                reply.notice = message.notice or "message"
            session.record(
                ev.Accepted(message, command, bool(command) and self.commands.table[command].when == "beside"),
                *([reply] if answer else []),
            )
            if session.private and message.by_person and message.can_be_home and (state.first or message).can_be_home:
                if message.unattended:
                    self.script_last_wrote = session.id
                else:
                    self.owner_last_wrote = session.id
            if message.id in state.waiting:
                self.runner.dispatch(session, state.waiting[message.id])
            self._outbox.flush(session)
        return session

    def check(self, message: Inbound) -> None:
        """Raise unless it may go into its session."""
        state = self.session(message.session_id).state
        if state.first and state.first.audience != message.audience:
            raise Forbidden(f"The session {message.session_id} is somebody else's. Choose another id.")
        # A job's permits are kept under its session's id, so only the owner may talk there.
        if state.first and bool(state.first.job) != bool(message.job) and not message.sender.is_owner:
            raise Forbidden(f"The session {message.session_id} is kept for a task. Choose another id.")
        if state.first and message.agent not in ("", state.agent):
            raise Invalid(f"The session {message.session_id} is another agent's. Choose another id.")

    def pace(self, person: Person) -> None:
        """Count one message against a guest's rate."""
        if not person.is_owner and not self._guest_rate.take(person.id):
            raise Busy("That is too many messages at once, so this one was not taken. Wait a minute.")

    def ask(self, message: Inbound, streamed: bool = True) -> AsyncGenerator[ev.Live]:
        """Accept a message and follow the turn that answers it."""
        return self.follow(message.session_id, message.id, message, streamed)

    async def follow(
        self, session_id: str, message_id: str, new: Inbound | None = None, streamed: bool = True
    ) -> AsyncGenerator[ev.Live]:
        """The first item comes once the message is on disk, and the last is its outcome, once that is.

        A caller who is sent only the outcome has no earlier acknowledgement, so one flush of the disk serves for both.
        """
        session = await self.load(session_id)
        if session.state.outcomes.is_earlier(message_id):
            if new:
                await self.accept(new)  # It starts nothing, but refuses whoever has no right to the session.
            if not (reply := await asyncio.to_thread(reply_in, session.journal, message_id)):
                raise NotFound(f"The session {session.id} has taken that message, and holds no answer to it.")
            yield ev.Delta("")
            yield reply
            return
        with session.watch() as feed:
            known = session.outcome(message_id)
            ours = message_id in session.state.outcomes and message_id not in session.state.waiting
            so_far = session.draft if ours and not known else ""
            turn = session.state.turn if ours and not known else None
            past = session.journal.since(turn.began) if turn else []
            if new:
                await self._take(new).journal.sync(flush=streamed or bool(known))
            for event in past:  # Whoever comes late is told what the turn has done.
                if isinstance(event, ev.ToolStarted | ev.ToolFinished):
                    yield event
            yield ev.Delta(so_far)
            if known:
                yield known
                return
            async for item in feed:
                if isinstance(item, ev.ReplyQueued):
                    if message_id in item.answers:
                        await session.journal.sync()
                        yield item
                        return
                elif ours := ours or message_id in _joining(item):
                    yield item
        if session.closed:
            raise NotFound(f"The session {session.id} was deleted before it was answered.")
        raise Stopping("Symbiote is stopping. The message is kept, and will be answered when it is back.")

    @asynccontextmanager
    async def withdrawn(self, session_id: str) -> AsyncIterator[None]:
        """End all of a session's work, and keep it from being loaded meanwhile."""
        if session_id in self._withdrawn:
            raise Busy(f"The session {session_id} is being deleted already.")
        self._withdrawn.add(session_id)
        try:
            if session := self.loaded.pop(session_id, None):
                session.closed = True
                await asyncio.gather(self.runner.bus.cancel(session_id), self._outbox.cancel(session_id))
            for stop in self.commands.on_stop:  # Only now, when its turn can start nothing more.
                await stop(session_id)
            yield
        finally:
            self._withdrawn.discard(session_id)
            self.watchers.hang_up(session_id)

    async def stop_runs(self, asked: Inbound) -> None:
        """For /stop: end the runs that are at work for that chat. One that waits for approval or budget stays."""
        for session in list(self.loaded.values()):
            turn = session.state.turn
            if not (turn and (root := self.job_session_of(session))):
                continue
            job = root.state.job
            if not job or job.reports_to != asked.session_id:
                continue
            if not (turn.held or session.retry_at) and (asked.sender.is_owner or asked.sender == turn.opener.sender):
                stop = replace(turn.opener, id=new_id(), text="/stop", input="", source="parent")
                await self.accept(replace(stop, session_id=root.id, job=job, lineage=()), command="stop")

    def job_session_of(self, session: Session) -> Session | None:
        """The session of the job that this one's turn works for, itself or as a sub-agent."""
        opener = session.state.turn.opener if session.state.turn else None
        if not (opener and opener.run and session.state.first):
            return None
        lineage = session.state.first.lineage
        return self.session(lineage[0]) if lineage else session

    async def stop_unauthorized(self) -> None:
        """End the work of those who have just lost their token or account."""
        for session in list(self.loaded.values()):
            if self._turn_is_unauthorized(session):
                while self.runner.bus.holds(session.id):  # A message may wake it while it is being cancelled.
                    await self.runner.bus.cancel(session.id)
                if not session.closed:
                    await self._ending.end(session, NOT_ADMITTED, "stopped")
                for stop in self.commands.on_stop:
                    await stop(session.id)
            if not session.closed:
                self._drop_unauthorized(session)
                self.runner.wake(session)

    def _drop_unauthorized(self, session: Session) -> None:
        if self._turn_is_unauthorized(session):
            session.end_turn(NOT_ADMITTED, "stopped")
        for message in [each.message for each in session.state.waiting.values() if each.command != "stop"]:
            if message.traits.starts_turn and not self._may_act(message):
                session.record(session.reply(message, NOT_ADMITTED, (message.id,), "stopped"))

    def _turn_is_unauthorized(self, session: Session) -> bool:
        turn = session.state.turn
        return bool(turn and not turn.replied and not all(map(self._may_act, (turn.opener, *turn.messages))))

    def _may_act(self, message: Inbound) -> bool:
        return self.authority.may_act(message.sender, message.chat)

    def backlog(self, priority: Priority = Priority.BACKGROUND) -> int:
        """Unanswered messages at least this urgent, so that guests cannot crowd out the owner."""
        count = 0
        for session in self.loaded.values():
            for each in session.state.waiting.values():
                count += each.message.priority <= priority
            for message in session.state.turn.messages if session.state.turn else ():
                count += message.priority <= priority
        return count

    async def _keep_house(self, chores: Sequence[Chore]) -> None:
        """Recover in the background, so that a start takes the same time however much there is; then archive."""
        for journal in self.sessions.journals(archived=False):
            try:
                if first := opening(journal):
                    await self.load(first.session_id)
            except (SymbioteError, OSError) as error:
                log.error("%s was not recovered: %s", journal.name, error)
            await asyncio.sleep(0.001)
        self.recovered.set()
        while True:
            await self._commit_memory()
            for chore in chores:
                try:
                    await chore()
                except Exception:
                    log.exception("A chore failed; it runs again at the next tick.")
            for session in self.loaded.values():
                session.snapshot()
                if session.retry_at:
                    self.runner.wake(session)
            self._release(keep=MOST_LOADED)
            await asyncio.sleep(min(TICK, self._settings.idle_minutes * 30))

    async def _commit_memory(self) -> None:
        try:
            await self.memory_sync.commit(self.loaded.values())
        except Exception:
            log.exception("Memory was not committed; the journals keep what it lacks.")

    def _release(self, keep: int) -> None:
        """Archive the sessions that have been idle too long, and the least recent beyond `keep`."""
        cutoff = time.monotonic() - self._settings.idle_minutes * 60
        for session in sorted(self.loaded.values(), key=lambda each: each.used):
            if session.used > cutoff and len(self.loaded) <= keep:
                break
            if session.state.settled and not self.runner.bus.holds(session.id):
                try:
                    session.journal.archive()
                except StorageError as error:
                    log.warning("Session %s was not archived: %s", session.id, error)
                else:
                    del self.loaded[session.id]


def _joining(item: ev.Live) -> tuple[str, ...]:
    """The messages that become part of the running turn with this event."""
    if isinstance(item, ev.ApprovalDecided):
        return (item.message_id,)
    return item.message_ids if isinstance(item, ev.ContextAttached) else ()
