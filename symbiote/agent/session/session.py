"""One chat: its journal, the state that follows from it, and those who watch it live."""

import asyncio
import time
from contextlib import AbstractContextManager

from symbiote.agent.session import snapshots
from symbiote.agent.session.outcomes import reply_in
from symbiote.agent.session.repeats import unsaid
from symbiote.agent.session.state import State
from symbiote.agent.session.store import SessionStore
from symbiote.agent.session.watchers import Feed, Watchers
from symbiote.core import events as ev
from symbiote.core.erasure import FORGOTTEN_ARGUMENTS, Words
from symbiote.core.inbound import Inbound
from symbiote.core.people import HTTP, PARENT, Chat


class Session:
    def __init__(self, session_id: str, sessions: SessionStore, watchers: Watchers) -> None:
        self.id = session_id
        self.store = sessions
        self.journal = sessions.journal(session_id)
        self.draft = ""
        """The part of the next reply that has been streamed."""
        self.cut_short = ""
        """The last draft that a new message or a stop broke off, until the model has replied in full."""
        self.generating: asyncio.Timeout | None = None
        """Around the running model request, which a new message cuts short."""
        self.used = time.monotonic()
        self.retry_at = 0.0
        """When a turn that waits for budget tries again."""
        self.closed = False
        """It has been deleted, so work that is still under way leaves no trace."""
        self.absorbed = 0
        """The last event that has been handed to memory."""
        self._watchers = watchers
        self.unwanted: list[Words] = []
        """What was forgotten everywhere during the running turn, which its calls must not bring back."""
        self.state, self._snapshot_at = snapshots.restore(self.journal)

    def adopt(self, state: State) -> None:
        """Go on from the state of the journal as it has been rewritten. A request made from the old one is dropped."""
        self.interrupt()
        self.draft = self.cut_short = ""
        for seq, reply in self.state.unsent.items():  # The outbox holds the old reply between its attempts.
            if seq in state.unsent:
                rewritten = state.unsent[seq]
                reply.text, reply.unsaid, reply.files = rewritten.text, rewritten.unsaid, rewritten.files
                state.unsent[seq] = reply
            else:
                reply.files = ()
        self.state, self._snapshot_at = state, 0

    def outcome(self, message_id: str) -> ev.ReplyQueued | None:
        """The reply to a message, if it has one yet."""
        outcomes = self.state.outcomes
        return (
            reply_in(self.journal, message_id) if outcomes.is_earlier(message_id) else outcomes.recent.get(message_id)
        )

    def has_forgotten(self, call_id: str) -> bool:
        """Whether an open call, or the one that it runs inside, has been forgotten."""
        call = self.state.history.calls.get(call_id.partition(".")[0])
        return call is not None and call.arguments == FORGOTTEN_ARGUMENTS

    def snapshot(self) -> None:
        """If enough has happened since the last."""
        if self.journal.seq - self._snapshot_at >= snapshots.EVERY:
            self._snapshot_at = self.journal.seq
            snapshots.save(self.journal, self.state)

    @property
    def private(self) -> bool:
        """Whether this is one of the owner's private chats."""
        return self.state.first is not None and self.state.first.audience == "owner"

    def record(self, *events: ev.Event) -> None:
        """The one way in which a session changes."""
        if self.closed:
            raise asyncio.CancelledError
        self.used = time.monotonic()
        for event in self.journal.append(*events):
            self.state.apply(event)
            self.publish(event)
            if self._watchers.on_event:
                self._watchers.on_event(self.id, event)

    def interrupt(self) -> None:
        if self.generating and not self.generating.expired():
            self.generating.reschedule(0)

    def publish(self, item: ev.Live) -> None:
        if isinstance(item, ev.Delta):
            self.draft += item.text
        elif isinstance(item, ev.Reset | ev.TurnEnded):
            self.draft = ""
        if isinstance(item, ev.ModelReplied | ev.TurnEnded):
            self.cut_short = ""
        if isinstance(item, ev.TurnEnded):
            self.unwanted.clear()
            self.retry_at = 0
        self._watchers.publish(self.id, item)

    def end_turn(
        self, text: str, outcome: ev.Outcome, reason: str = "", also: tuple[str, ...] = (), untrusted: bool = False
    ) -> None:
        """Give every message of the turn, and those in `also`, their one outcome."""
        turn = self.state.turn
        assert turn
        messages = turn.messages or [turn.opener]
        answers = tuple(dict.fromkeys([*(message.id for message in messages), *also]))
        reply = self.reply(messages[-1], text, answers, outcome, messages[-1].spoken and outcome == "answered")
        reply.untrusted |= untrusted
        if turn.sent and outcome == "answered" and (rest := unsaid(text, turn.sent)) != text:
            reply.unsaid = rest
        if outcome == "stopped":
            reply.partial = turn.after_asides(self.cut_short).strip()
        elif turn.files:
            reply.files = tuple(turn.files.values())
            reply.outcome = "answered" if outcome == "silent" else outcome
        self.record(reply, ev.TurnEnded(reason or outcome))

    def reply(
        self, to: Inbound, text: str, answers: tuple[str, ...], outcome: ev.Outcome = "answered", spoken: bool = False
    ) -> ev.ReplyQueued:
        """A sub-agent answers its parent, who is not woken to hear that it has stopped as told."""
        if to.job:  # It stays in the journal, and the schedule passes it on.
            return ev.ReplyQueued(text, Chat(HTTP, self.id), answers, outcome, untrusted=self.state.tainted)
        if to.by_person or not self.state.is_child:
            return ev.ReplyQueued(text, to.chat, answers, outcome, spoken=spoken, untrusted=self.state.tainted)
        said = "" if outcome == "stopped" else text or "(It finished with nothing to report.)"
        return ev.ReplyQueued(said, Chat(PARENT, self.id), answers, outcome, untrusted=self.state.tainted)

    def watch(self) -> AbstractContextManager[Feed]:
        return self._watchers.watch(self.id)
