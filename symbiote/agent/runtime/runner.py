"""Chooses each session's next piece of work, a command or a turn, and has the bus run it."""

import asyncio
import logging
import time
from collections.abc import Mapping

from symbiote.agent.runtime.commands import Commands
from symbiote.agent.runtime.outbox import Outbox
from symbiote.agent.session.session import Session
from symbiote.agent.turn.loop import Loop
from symbiote.bus.queue import Bus
from symbiote.core import events as ev
from symbiote.core.errors import StorageError, SymbioteError

log = logging.getLogger(__name__)

DISK_RETRY = 1.0
WENT_WRONG = "Something went wrong inside Symbiote. Its log has the details."


class Runner:
    def __init__(
        self, loaded: Mapping[str, Session], loop: Loop, commands: Commands, outbox: Outbox, most: int
    ) -> None:
        self._loaded, self._loop, self._commands, self._outbox = loaded, loop, commands, outbox
        self.bus = Bus(self._serve, most)
        self._beside: set[asyncio.Task[None]] = set()

    async def close(self) -> None:
        for task in self._beside:
            task.cancel()
        await asyncio.gather(self.bus.close(), *self._beside, return_exceptions=True)

    def wake(self, session: Session) -> None:
        """Have the session's next piece of work done, if it has one."""
        self._outbox.flush(session)
        if turn := session.state.turn:
            if session.retry_at <= time.monotonic() and (not turn.held or session.state.release()):
                self.bus.wake(session.id, turn.opener.priority)
        elif accepted := self._next(session):
            self.bus.wake(session.id, accepted.message.priority)

    def dispatch(self, session: Session, accepted: ev.Accepted) -> None:
        message, command = accepted.message, accepted.command
        if message.traits.verbatim:  # Its reply was lost with a torn write.
            session.record(ev.ReplyQueued(message.text, message.chat, (message.id,), untrusted=message.untrusted))
        elif accepted.beside:
            self._beside.add(task := asyncio.create_task(self._run_beside(session, accepted)))
            task.add_done_callback(self._beside.discard)
        elif command and self._commands.halts(session, message, command):
            self.bus.interrupt(session.id)
        elif session.generating and session.state.unshown_messages():
            session.interrupt()
        else:
            self.bus.wake(session.id, message.priority)

    def _next(self, session: Session) -> ev.Accepted | None:
        """A command that halts the turn; else, between turns, the oldest of the most urgent messages."""
        ready = []
        for each in session.state.waiting.values():
            if each.command and self._commands.halts(session, each.message, each.command):
                return each
            if not each.beside:
                ready.append(each)
        return None if session.state.turn else min(ready, key=lambda each: each.message.priority, default=None)

    async def _serve(self, session_id: str) -> None:
        session = self._loaded[session_id]
        accepted = self._next(session)
        try:
            if accepted and accepted.command:
                await self._run_command(session, accepted)
            else:
                if accepted:
                    session.record(ev.TurnStarted(accepted.message.id))
                async with self._outbox.attending(session):
                    await self._loop.run(session)
                await self._loop.memory_sync.absorb(session)
        except* StorageError as errors:
            log.error("Session %s waits for the disk: %s", session_id, errors.exceptions[0])
            await asyncio.sleep(DISK_RETRY)
        except* Exception:
            log.exception("A turn in session %s failed.", session_id)
            if session.state.turn:
                await self._loop.ending.end(session, WENT_WRONG, "failed", "error")
        self.wake(session)

    async def _run_command(self, session: Session, accepted: ev.Accepted) -> None:
        message = accepted.message
        try:
            await self._commands.run(session, message, accepted.command)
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
