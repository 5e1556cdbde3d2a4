"""Delivers each session's replies in order, for as long as it takes."""

import asyncio
import hashlib
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from dataclasses import replace

from symbiote.agent.session.authority import Authority
from symbiote.agent.session.session import Session
from symbiote.agent.session.turn import Turn
from symbiote.channels.supervisor import Supervised
from symbiote.core.backoff import Backoff
from symbiote.core.channels import Channel, File, Outgoing, Undeliverable
from symbiote.core.errors import NotFound, StorageError, SymbioteError
from symbiote.core.events import Event, PartDelivered, ReplyAttempted, ReplyDelivered, ReplyFailed, ReplyQueued
from symbiote.core.inbound import traits_of

log = logging.getLogger(__name__)

FIRST_WAIT, LONGEST_WAIT = 0.5, 15.0
SHOW_SECONDS = 5


class Outbox:
    def __init__(self, channels: Mapping[str, Channel], authority: Authority) -> None:
        self.authority = authority
        self.channels = channels
        self._ending: dict[str, asyncio.Task[None]] = {}
        """Drafts whose last update is under way, which their reply must not overtake."""
        self._senders: dict[str, asyncio.Task[None]] = {}

    def flush(self, session: Session) -> None:
        if session.state.unsent and session.id not in self._senders:
            self._senders[session.id] = asyncio.create_task(self._drain(session))

    def attending(self, session: Session) -> AbstractAsyncContextManager[None]:
        """While a turn runs, show its chat service that it does, and the answer so far."""
        turn = session.state.turn
        channel = self.channels.get(turn.opener.chat.channel) if turn and turn.opener.by_person else None
        return self._showing(session, turn, channel) if turn and isinstance(channel, Supervised) else nullcontext()

    @asynccontextmanager
    async def _showing(self, session: Session, turn: Turn, channel: Supervised) -> AsyncIterator[None]:
        key, ended = _key(session.id, turn.opener.id), asyncio.Event()

        async def show(draft: str | None) -> None:
            opener = turn.opener
            now = self.channels.get(opener.chat.channel)
            try:
                if isinstance(now, Supervised) and (
                    now is channel or self.authority.may_act(opener.sender, opener.chat)
                ):
                    await asyncio.wait_for(now.service.working(opener.chat, key, draft), SHOW_SECONDS)
            except Exception as error:
                log.debug("A draft was not shown: %r", error)

        async def keep_showing() -> None:
            while not ended.is_set():
                # After a message to this chat, the draft may be those words again.
                await show("" if turn.opener.spoken or turn.sent else session.draft)
                with suppress(TimeoutError):
                    await asyncio.wait_for(ended.wait(), 1)
            reply = session.outcome(turn.opener.id)
            if reply and not reply.shown:
                await show(None)

        task = asyncio.create_task(keep_showing())
        try:
            yield
        finally:
            ended.set()
            self._ending[key] = task
            task.add_done_callback(lambda _: self._ending.pop(key, None))

    async def cancel(self, session_id: str) -> None:
        if task := self._senders.get(session_id):
            task.cancel()
            await asyncio.wait([task])
            self._senders.pop(session_id, None)

    async def close(self) -> None:
        """A send under way gets a moment to finish, since cutting it could make it go twice."""
        if senders := list(self._senders.values()):
            await asyncio.wait(senders, timeout=1)
            for task in senders:
                task.cancel()
            await asyncio.gather(*senders, return_exceptions=True)

    async def _drain(self, session: Session) -> None:
        try:
            while reply := next(iter(session.state.unsent.values()), None):
                await self._record(session, await self._deliver(session, reply))
        finally:
            del self._senders[session.id]

    async def _deliver(self, session: Session, reply: ReplyQueued) -> Event:
        stable_id = hashlib.sha256(f"{session.id} {reply.seq} {reply.at}".encode()).hexdigest()[:20]
        key = _key(session.id, reply.answers[0]) if reply.answers else ""
        if key in self._ending:
            await asyncio.wait([self._ending[key]])
        backoff, last_error = Backoff(FIRST_WAIT, LONGEST_WAIT), ""
        while True:
            try:
                if reply.chat.channel not in self.channels:
                    raise Undeliverable(f"The channel {reply.chat.channel} is not enabled.")
                await session.journal.sync()
                if not self.authority.may_hear(session.journal, reply.chat):
                    raise Undeliverable("Its chat is no longer admitted.")
                message = Outgoing(
                    id=stable_id,
                    chat=reply.chat,
                    text=reply.shown,
                    draft=key,
                    approval=reply.approval,
                    for_job=reply.for_job,
                    once_only=reply.once_only,
                    spoken=reply.spoken,
                )
                await self._send(session, reply, message)
            except Undeliverable as error:
                log.warning("A reply in session %s cannot be delivered: %s", session.id, error)
                return ReplyFailed(reply.seq, str(error))
            except Exception as error:
                if repr(error) != last_error:  # A long outage leaves one line, not thousands.
                    last_error = repr(error)
                    await self._record(session, ReplyAttempted(reply.seq, str(error) or last_error))
                await asyncio.sleep(backoff.next())
            else:
                return ReplyDelivered(reply.seq)

    async def _send(self, session: Session, reply: ReplyQueued, message: Outgoing) -> None:
        """The text and then each file, as messages of their own, so that a refused file takes nothing with it."""
        channel = self.channels[reply.chat.channel]
        sent = session.state.parts_sent.get(reply.seq, set())
        if message.text and "" not in sent:
            await channel.send(message)
            if reply.files:
                await self._record(session, PartDelivered(reply.seq, ""))
        for file in reply.files:
            await session.journal.sync()
            if file.id in sent or file not in reply.files:  # It may have been forgotten while another was sent.
                continue
            if self.channels.get(reply.chat.channel) is not channel:
                raise SymbioteError("The channel's settings changed.")  # The next attempt asks who may still hear.
            part = Outgoing(id=_key(message.id, file.id), chat=reply.chat, text="")
            try:
                if traits_of(reply.chat).takes_files:
                    data = await session.store.read_file(file)
                    await channel.send(replace(part, files=(File(file.name, file.mime, data),)))
                else:  # Its readers fetch the file. A room's mirror is told of it.
                    await channel.send(replace(part, text=f"(sent the file {file.name})"))
            except (Undeliverable, NotFound) as error:
                notice = f"I could not send the file {file.name}. {error}"
                await channel.send(replace(part, id=_key(part.id, "refused"), text=notice))
            await self._record(session, PartDelivered(reply.seq, file.id))

    async def _record(self, session: Session, event: Event) -> None:
        """Wait out a full disk here, so that a reply which went is not sent again."""
        while True:
            try:
                return session.record(event)
            except StorageError:
                await asyncio.sleep(FIRST_WAIT)


def _key(whole: str, part: str) -> str:
    return hashlib.sha256(f"{whole} {part}".encode()).hexdigest()[:20]
