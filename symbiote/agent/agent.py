"""The one door: accepts messages, keeps sessions in memory while they matter, and recovers them after a crash."""

import asyncio
import hashlib
import logging
import re
import time
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any

from symbiote.agent.commands import Commands
from symbiote.agent.loop import Loop
from symbiote.agent.outbox import Outbox
from symbiote.agent.session import Session
from symbiote.agent.watchers import Watchers
from symbiote.bus.queue import Bus
from symbiote.config.settings import SessionSettings
from symbiote.core import events as ev
from symbiote.core.errors import Busy, Forbidden, Invalid, NotFound, StorageError, SymbioteError
from symbiote.core.inbound import Inbound, Priority, check_session_id
from symbiote.core.people import Person
from symbiote.core.rooms import ROOM
from symbiote.journal.shelf import Shelf, opening
from symbiote.security.rates import RateLimit

log = logging.getLogger(__name__)

MOST_LOADED = 200
DISK_RETRY = 1.0
TICK = 10.0
GUEST_MAIN = "main@"


class Stopping(SymbioteError):
    """The daemon is going down."""


class Agent:
    def __init__(
        self,
        settings: SessionSettings,
        shelf: Shelf,
        loop: Loop,
        commands: Commands,
        outbox: Outbox,
        guest_rate: RateLimit,
    ) -> None:
        self._guest_rate = guest_rate
        self.shelf = shelf
        self.commands = commands
        self.bus = Bus(self._serve, settings.max_concurrent)
        self.loaded: dict[str, Session] = {}
        self.watchers = Watchers()
        self.chores: list[Callable[[], Awaitable[None]]] = []
        """Run after recovery, and at every tick."""
        self.owner_last_wrote: str | None = None
        self._settings = settings
        self.remembering = loop.remembering
        self._loop = loop
        self._outbox = outbox
        self._tasks: set[asyncio.Task[None]] = set()
        self._withdrawn: set[str] = set()
        self._closed = False

    def start(self) -> None:
        self._spawn(self._keep_house())

    async def close(self) -> None:
        """Unfinished turns stay as they are in their journals, and resume at the next start."""
        self._closed = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(self.bus.close(), *self._tasks, return_exceptions=True)
        await self._outbox.close()
        await self._commit_memory()
        for session_id in list(self.watchers):
            self.watchers.hang_up(session_id)
        for session in self.loaded.values():
            try:
                if session.state.turn:
                    session.record(ev.TurnPaused())
                elif session.state.settled:
                    self.shelf.archive(session.journal)
            except (StorageError, OSError) as error:
                log.warning("Session %s was not put away: %s", session.id, error)

    def session(self, session_id: str) -> Session:
        """Load it if need be, and take up any work that it has left."""
        if session_id not in self.loaded:
            if session_id in self._withdrawn:
                raise Busy(f"The session {session_id} is being deleted. Try again in a moment.")
            self._release(keep=MOST_LOADED - 1)
            session = Session(check_session_id(session_id), self.shelf, self.watchers)
            if session.state.turn and not self._closed:
                session.record(ev.TurnResumed())
            self.loaded[session_id] = session
            for accepted in list(session.state.waiting.values()):
                self._dispatch(session, accepted)
            self.wake(session)
        return self.loaded[session_id]

    def main_id(self, person: Person, agent: str = "") -> str:
        """The chat that a caller means who names none."""
        if agent:
            return f"agent:{agent}:{'main' if person.is_owner else self.main_id(person)}"
        if person.is_owner:
            main = self.loaded.get("main")
            first = main.state.first if main else opening(self.shelf.journal("main"))
            return "owner:main" if first and first.audience != person.audience else "main"
        plain = re.sub(r"[^A-Za-z0-9_.@-]", "-", person.id)[:64]
        # Names that differ only in what an id cannot hold must not share a chat.
        mark = "" if plain == person.id else ":" + hashlib.sha256(person.id.encode()).hexdigest()[:16]
        return f"{GUEST_MAIN}{plain}{mark}"

    async def accept(self, message: Inbound, answer: str = "", command: str = "") -> None:
        """Returns once the message is on disk. From then on it will get its outcome: `answer`, if given."""
        if self._closed:
            raise Stopping("Symbiote is stopping. Send the message again once it is back.")
        session = self.session(message.session_id)
        state = session.state
        if state.first and state.first.audience != message.audience:
            raise Forbidden(f"The session {session.id} is somebody else's. Choose another id.")
        if state.first and message.agent not in ("", state.agent):
            raise Invalid(f"The session {session.id} is another agent's. Choose another id.")
        if message.id not in state.outcomes:
            answer = message.text if message.source == "notice" else answer
            if message.by_person and not answer:
                command = self.commands.recognise(session, message)
            queues = message.source not in ("overheard", "notice") and command not in ("stop", "status")
            if queues and self.backlog(message.priority) >= self._settings.max_queued:
                raise Busy("Too many messages are waiting, so this one was not taken. Try again soon, or send /stop.")
            if message.by_person and not (command == "stop" and state.turn):
                self.pace(message.sender)
            session.record(
                ev.Accepted(message, command, bool(command) and self.commands.table[command].when == "beside"),
                *[ev.ReplyQueued(answer, message.chat, (message.id,))] * bool(answer),
            )
            if session.private and message.by_person and can_be_home(message) and can_be_home(state.first or message):
                self.owner_last_wrote = session.id
            if message.id in state.waiting:
                self._dispatch(session, state.waiting[message.id])
            self._outbox.flush(session)
        await session.journal.sync()

    def pace(self, person: Person) -> None:
        """Count one message against a guest's rate."""
        if not person.is_owner and not self._guest_rate.take(person.id):
            raise Busy("That is too many messages at once, so this one was not taken. Wait a minute.")

    def ask(self, message: Inbound) -> AsyncGenerator[ev.Live]:
        """Accept a message and follow the turn that answers it."""
        return self.follow(message.session_id, message.id, message)

    async def follow(self, session_id: str, message_id: str, new: Inbound | None = None) -> AsyncGenerator[ev.Live]:
        """The first item comes once the message is on disk, and the last is its outcome."""
        session = self.session(session_id)
        with session.watch() as feed:
            known = session.state.outcomes.get(message_id)
            ours = message_id in session.state.outcomes and message_id not in session.state.waiting
            so_far = session.draft if ours and not known else ""
            turn = session.state.turn if ours and not known else None
            past = session.journal.since(turn.began) if turn else []
            if new:
                await self.accept(new)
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
                await asyncio.gather(self.bus.cancel(session_id), self._outbox.cancel(session_id))
            for stop in self.commands.on_stop:  # Only now, when its turn can start nothing more.
                await stop(session_id)
            yield
        finally:
            self._withdrawn.discard(session_id)
            self.watchers.hang_up(session_id)

    def wake(self, session: Session) -> None:
        """Have the session's next piece of work done, if it has one."""
        self._outbox.flush(session)
        if turn := session.state.turn:
            if not turn.held or session.state.release():
                self.bus.wake(session.id, turn.opener.priority)
        elif accepted := self._next(session):
            self.bus.wake(session.id, accepted.message.priority)

    def backlog(self, priority: Priority = Priority.BACKGROUND) -> int:
        """Unanswered messages at least this urgent, so that guests cannot crowd out the owner."""
        count = 0
        for session in self.loaded.values():
            if session.state.waiting:
                count += sum(each.message.priority <= priority for each in session.state.waiting.values())
            if session.state.turn:
                count += sum(each.priority <= priority for each in session.state.turn.messages)
        return count

    def _dispatch(self, session: Session, accepted: ev.Accepted) -> None:
        message, command = accepted.message, accepted.command
        if message.source == "notice":  # Its reply was lost with a torn write.
            session.record(ev.ReplyQueued(message.text, message.chat, (message.id,)))
        elif accepted.beside:
            self._spawn(self._run_beside(session, accepted))
        elif command and self.commands.halts(session, message, command):
            self.bus.interrupt(session.id)
        elif session.generating and session.state.news():
            session.interrupt()
        else:
            self.bus.wake(session.id, message.priority)

    def _next(self, session: Session) -> ev.Accepted | None:
        """A command that halts the turn; else, between turns, the oldest of the most urgent messages."""
        ready = []
        for each in session.state.waiting.values():
            if each.command and self.commands.halts(session, each.message, each.command):
                return each
            if not each.beside:
                ready.append(each)
        return None if session.state.turn else min(ready, key=lambda each: each.message.priority, default=None)

    async def _serve(self, session_id: str) -> None:
        session = self.loaded[session_id]
        accepted = self._next(session)
        try:
            if accepted and accepted.command:
                await self._run_command(session, accepted)
            else:
                if accepted:
                    session.record(ev.TurnStarted(accepted.message.id))
                async with self._outbox.attending(session):
                    await self._loop.run(session)
                await self.remembering.absorb(session)
        except* StorageError as errors:
            log.error("Session %s waits for the disk: %s", session_id, errors.exceptions[0])
            await asyncio.sleep(DISK_RETRY)
        except* Exception:
            log.exception("A turn in session %s failed.", session_id)
            if session.state.turn:
                session.end_turn("Something went wrong inside Symbiote. Its log has the details.", "failed", "error")
        self.wake(session)

    async def _run_command(self, session: Session, accepted: ev.Accepted) -> None:
        message = accepted.message
        try:
            await self.commands.run(session, message, accepted.command)
        except StorageError:
            raise
        except SymbioteError as error:
            session.record(ev.ReplyQueued(str(error), message.chat, (message.id,)))
        except Exception:
            log.exception("/%s failed.", accepted.command)
            session.record(
                ev.ReplyQueued("That failed. The log has the details.", message.chat, (message.id,), "failed")
            )

    async def _run_beside(self, session: Session, accepted: ev.Accepted) -> None:
        while accepted.message.id in session.state.waiting:
            try:
                await self._run_command(session, accepted)
            except StorageError:
                await asyncio.sleep(DISK_RETRY)
        self._outbox.flush(session)

    async def _keep_house(self) -> None:
        """Recover in the background, so that a start takes the same time however much there is; then archive."""
        for journal in self.shelf.journals(archived=False):
            try:
                if first := opening(journal):
                    self.session(first.session_id)
            except (SymbioteError, OSError) as error:
                log.error("%s was not recovered: %s", journal.path, error)
            await asyncio.sleep(0.001)
        while True:
            await self._commit_memory()
            for chore in self.chores:
                try:
                    await chore()
                except Exception:
                    log.exception("A chore failed; it runs again at the next tick.")
            self._release(keep=MOST_LOADED)
            await asyncio.sleep(min(TICK, self._settings.idle_minutes * 30))

    async def _commit_memory(self) -> None:
        try:
            await self.remembering.commit(self.loaded.values())
        except Exception:
            log.exception("Memory was not committed; the journals keep what it lacks.")

    def _release(self, keep: int) -> None:
        """Archive the sessions that have been idle too long, and the least recent beyond `keep`."""
        cutoff = time.monotonic() - self._settings.idle_minutes * 60
        for session in sorted(self.loaded.values(), key=lambda each: each.used):
            if session.used > cutoff and len(self.loaded) <= keep:
                break
            if session.state.settled and not self.bus.holds(session.id):
                try:
                    self.shelf.archive(session.journal)
                except OSError as error:
                    log.warning("Session %s was not archived: %s", session.id, error)
                else:
                    del self.loaded[session.id]

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def can_be_home(message: Inbound) -> bool:
    """Whether the owner would see there what they did not ask for."""
    program = message.source == "program" or message.session_id.startswith(("ipc:", "openai:"))
    return message.chat.channel != ROOM and not message.lineage and not message.agent and not program


def _joining(item: ev.Live) -> tuple[str, ...]:
    """The messages that become part of the running turn with this event."""
    if isinstance(item, ev.ApprovalDecided):
        return (item.message_id,)
    return item.message_ids if isinstance(item, ev.ContextAttached) else ()
