"""A session as its events leave it. Running and recovering both go through `apply`, so they cannot disagree."""

import json
import time
from collections import deque
from dataclasses import dataclass, field
from typing import Literal

from symbiote.agent.session.history import History
from symbiote.agent.session.outcomes import Outcomes
from symbiote.agent.session.progress import Progress
from symbiote.agent.session.rendering import as_notices, as_overheard, source_of
from symbiote.agent.session.showing import show_message, show_result
from symbiote.agent.session.turn import Turn
from symbiote.core import events as ev
from symbiote.core.inbound import Inbound, Job
from symbiote.core.memory import FORGOTTEN, Record, record_id
from symbiote.core.messages import AssistantMessage, UserMessage

BLINK = "[Many steps have gone by. Check that you are getting closer, then carry on, or answer if you are done.]"
NUDGE = "Your last reply was not sent. Answer my message in words."
OVERHEARD, NOTICES = 30, 10
DROPPED = {  # What the model is told of a turn that it must not take up again.
    "stopped": "(Stopped at the user's request.)",
    "crashes": "(Given up: this request kept crashing Symbiote.)",
    "stuck": "(Given up: the same call kept failing.)",
}


@dataclass
class State:
    first: Inbound | None = None
    waiting: dict[str, ev.Accepted] = field(default_factory=dict)
    outcomes: Outcomes = field(default_factory=Outcomes)
    unsent: dict[int, ev.ReplyQueued] = field(default_factory=dict)
    parts_sent: dict[int, set[str]] = field(default_factory=dict)
    """What has arrived of the unsent replies that have files."""
    overheard: deque[ev.Accepted] = field(default_factory=lambda: deque(maxlen=OVERHEARD))
    notices: deque[Inbound | ev.Sent] = field(default_factory=lambda: deque(maxlen=NOTICES))
    undelivered: dict[int, str] = field(default_factory=dict)
    unfinished: set[int] = field(default_factory=set)
    """The replies of turns that gave up."""
    question: ev.ReplyQueued | None = None
    """The request for approval that is the last thing said in this chat, commands and their answers aside."""
    retrying: bool = False
    """The replies that are unsent have not arrived: the last attempt failed."""
    heard: float = 0
    """When a person last wrote."""
    turn: Turn | None = None
    history: History = field(default_factory=History)
    unabsorbed: list[Record] = field(default_factory=list)
    children: list[str] = field(default_factory=list)
    model: str = ""
    """The provider that /model chose."""
    job: Job | None = None
    """In a job's session, the job as its latest run knew it."""
    last_result: ev.ReplyQueued | None = None
    """In a job's session, the latest answer. The next run is shown it."""

    @property
    def settled(self) -> bool:
        return not (self.turn or self.waiting or self.unsent or self.unabsorbed)

    @property
    def agent(self) -> str:
        return self.first.agent if self.first else ""

    @property
    def is_child(self) -> bool:
        return bool(self.first and self.first.lineage)

    @property
    def foreign(self) -> bool:
        """Whether the whole session rests on an outsider's words, so that it is never clean."""
        first = self.first
        return first is not None and (
            first.audience != "owner" or (first.untrusted and (self.is_child or first.traits.scripted))
        )

    @property
    def tainted(self) -> bool:
        return self.foreign or self.history.tainted or bool(self.turn and self.turn.tainted)

    @property
    def sources(self) -> tuple[str, ...]:
        """Where the taint came from: hosts, files and senders. The running turn's newest comes first."""
        found = [*reversed(self.turn.sources if self.turn else ()), *self.history.sources]
        if self.first and self.foreign:
            found.append("a shared chat" if self.first.chat.shared else source_of(self.first))
        return tuple(dict.fromkeys(filter(None, found)))

    @property
    def private_in_view(self) -> bool:
        """Whether a result in the window holds the owner's private data, or the running turn has read some."""
        return self.history.private or bool(self.turn and self.turn.read_private)

    def shown_question(self) -> ev.ReplyQueued | None:
        """The question, unless it is known not to have arrived."""
        asked = self.question
        lost = asked and (asked.seq in self.undelivered or (self.retrying and asked.seq in self.unsent))
        return None if lost else asked

    def release(self) -> Literal["withdrawn", "expired"] | None:
        """Why the held call should wait no longer, if so."""
        held = self.turn.held if self.turn else None
        if held and any(
            each.seq > held.seq and not each.beside and each.message.by_person for each in self.waiting.values()
        ):
            return "withdrawn"
        if held and FORGOTTEN in held.arguments:
            return "withdrawn"
        return "expired" if held and held.expires <= time.time() else None

    def unshown_messages(self) -> list[Inbound]:
        """Waiting messages that belong to the running turn."""
        turn = self.turn
        return [
            each.message for each in self.waiting.values() if turn and not each.command and turn.takes(each.message)
        ]

    def apply(self, event: ev.Event) -> None:
        """Any event may be missing, lost with a damaged line. The history stays valid all the same."""
        history, turn = self.history, self.turn
        match event:
            case ev.Accepted():
                self._accept(event)
            case ev.TurnStarted() if event.message_id in self.waiting:
                self.turn = Turn(self.waiting[event.message_id].message, event.seq)
                if self.turn.opener.traits.routine:
                    self._clear(event.seq)
            case ev.ContextAttached():
                self._attach(event)
            case ev.ProfileChosen():
                history.profile = event.facts
            case ev.ModelReplied(message=reply):
                if event.usage.input_tokens:
                    history.measured = event.usage.input_tokens, history.size
                history.add(reply, event.seq)
                if turn:
                    turn.steps, turn.replies = turn.steps + 1, turn.replies + 1
                    turn.answer = None if reply.calls else reply.text
                    if reply.calls and reply.text and FORGOTTEN not in reply.text:
                        turn.asides.append(reply.text)
            case ev.ToolStarted():
                history.started.add(event.call_id)
                if turn and turn.sent and _takes_back(event):
                    turn.sent.clear()
            case ev.ToolFinished():
                show_result(history, turn, event)
            case ev.Folded() if turn:
                history.fold(turn.began, event.done)
                turn.asides, turn.progress = [], Progress(turn.progress.done)
            case ev.Reopened() if event.stub in history.put_away:
                history.reopened[event.call_id] = history.put_away[event.stub]
            case ev.ApprovalAsked() if turn:
                turn.held, turn.described[event.call_id] = event, event.description
            case ev.ApprovalDecided() if turn:
                self._decide(turn, event)
            case ev.ReplyQueued():
                self._settle(event)
            case ev.Sent():
                self._note_sent(event, event.call_id)
                self.question = None
            case ev.ReplyAttempted():
                self.retrying = True
            case ev.FileAttached() if turn and event.file:
                turn.files[event.file.id] = event.file
            case ev.PartDelivered():
                self.parts_sent.setdefault(event.reply, set()).add(event.part)
            case ev.ReplyDelivered():
                self.parts_sent.pop(event.reply, None)
                self.unsent.pop(event.reply, None)
                self.retrying = False
            case ev.ReplyFailed():
                self.parts_sent.pop(event.reply, None)
                self.unsent.pop(event.reply, None)
                self.undelivered[event.reply] = event.error
            case ev.TurnEnded():
                history.close_calls()
                last = self.outcomes.recent.get(turn.opener.id) if turn else None
                if last and event.reason in ("stuck", "iterations"):
                    self.unfinished.add(last.seq)
                self.turn = None
                if event.reason in DROPPED and history.messages:
                    history.add(AssistantMessage(DROPPED[event.reason]), event.seq)
            case ev.TurnPaused() if turn:
                turn.paused = True
            case ev.TurnDelayed() if turn:
                turn.delayed = True
            case ev.TurnResumed() if turn:
                turn.crashes += not (turn.paused or turn.held)
                turn.paused = False
            case ev.Blinked() if turn:
                turn.steps, turn.blinks = 0, turn.blinks + 1
                history.add(UserMessage(BLINK), event.seq)
            case ev.Nudged() if turn:
                turn.answer, turn.nudged = None, True
                history.add(UserMessage(NUDGE), event.seq)
            case ev.Summary() if event.before:
                if turn:
                    turn.compacted = True
                history.compact(event, turn.began if turn else event.seq)
            case ev.Absorbed():
                self.unabsorbed = [record for record in self.unabsorbed if record.seq > event.upto]
            case ev.ChildStarted():
                self.children.append(event.session_id)
            case ev.ModelChosen():
                self.model = event.label
            case ev.Cleared():
                self._clear(event.seq)

    def _accept(self, event: ev.Accepted) -> None:
        message = event.message
        self.first = self.first or message
        self.job = message.job or self.job
        self.outcomes.trim(self._is_open)
        self.outcomes.recent[message.id] = None
        if message.traits.overheard:
            if len(self.overheard) == OVERHEARD:  # One drops out unseen, so recall must be free to bring it.
                self.history.floor = max(self.history.floor, self.overheard[1].seq)
            self.overheard.append(event)
        else:
            self.waiting[message.id] = event
        if message.traits.verbatim:
            if len(self.notices) == NOTICES:  # As above: it may be a run's result that drops out.
                self.history.floor = event.seq
            self._note_sent(message, message.id)
        if message.by_person:
            self.heard = event.at
            if not event.command:
                self.question = None
        if not event.command and message.traits.own_words:
            self._say(event, message.text, message.sender.name, message.untrusted or not message.sender.is_owner)

    def _is_open(self, message_id: str) -> bool:
        reply, turn = self.outcomes.recent[message_id], self.turn
        if message_id in self.waiting or (reply and reply.seq in self.unsent):
            return True
        return bool(turn and any(each.id == message_id for each in (turn.opener, *turn.messages)))

    def _note_sent(self, sent: Inbound | ev.Sent, call_id: str) -> None:
        """The model knows what its own call sent. It is told of the rest with the next message."""
        if not (self.turn and call_id in self.history.started):
            self.notices.append(sent)
        elif FORGOTTEN not in sent.text:
            self.turn.sent.append(sent.text)

    def _clear(self, seq: int) -> None:
        self.history = History(floor=seq)
        self.overheard.clear()
        self.notices.clear()

    def _attach(self, event: ev.ContextAttached) -> None:
        shown = [self.waiting.pop(each) for each in event.message_ids if each in self.waiting]
        if shown and self.notices:
            untrusted = any(each.untrusted for each in self.notices)
            notices = UserMessage(as_notices(self.notices), untrusted=untrusted, source="an earlier notice")
            self.history.add(notices, event.seq)
            self.notices.clear()
        if shown and self.overheard:
            self.history.add(UserMessage(as_overheard(each.message for each in self.overheard)), event.seq)
            self.history.known |= {record_id(each.message.session_id, each.seq): event.seq for each in self.overheard}
            self.overheard.clear()
        for accepted in shown:
            self.turn = self.turn or Turn(accepted.message, event.seq)
            show_message(self.history, self.turn, accepted, event, accepted is shown[-1], self.last_result)
        self.history.known |= {each.id: event.seq for each in event.recalled}
        self.history.profile_due = False

    def _decide(self, turn: Turn, event: ev.ApprovalDecided) -> None:
        turn.held, turn.decisions[event.call_id] = None, event.decision
        if said := self.waiting.pop(event.message_id, None):
            turn.messages.append(said.message)
        self.outcomes.recent |= dict.fromkeys(message.id for message in turn.messages)

    def _settle(self, reply: ev.ReplyQueued) -> None:
        to_command = any(self.waiting[each].beside for each in reply.answers if each in self.waiting)
        if reply.text and not to_command:
            self.question = reply if reply.approval else None
        for message_id in reply.answers:
            self.outcomes.recent[message_id] = reply
            if (accepted := self.waiting.pop(message_id, None)) and accepted.message.traits.remembered:
                self._say(reply, reply.text, "", untrusted=reply.untrusted, in_view=False)
        if reply.shown or reply.files:
            self.unsent[reply.seq] = reply
        if self.turn and self.turn.opener.id in reply.answers and reply.outcome != "awaiting_approval":
            self.turn.replied = True
            if self.turn.opener.job and reply.outcome == "answered" and reply.text and self.turn.answer:
                self.last_result = None if FORGOTTEN in reply.text else reply
            opener = self.turn.opener
            routine = opener.job or (opener.traits.routine and not opener.recall_since)
            if reply.outcome == "answered" and reply.text and self.turn.answer and not routine:
                self._say(reply, reply.text, "", untrusted=self.tainted or reply.untrusted)

    def _say(
        self, event: ev.Accepted | ev.ReplyQueued, text: str, speaker: str, untrusted: bool, in_view: bool = True
    ) -> None:
        if self.first and not self.is_child and FORGOTTEN not in text:
            record = Record(
                id=record_id(self.first.session_id, event.seq),
                text=text,
                audience=self.first.audience,
                source="chat",
                at=event.at,
                speaker=speaker,
                by_agent=isinstance(event, ev.ReplyQueued),
                conversation=self.first.session_id,
                seq=event.seq,
                untrusted=untrusted,
            )
            self.unabsorbed.append(record)
            if record.by_agent and in_view and self.history.marks:
                self.history.known[record.id] = self.history.marks[-1]


def _takes_back(call: ev.ToolStarted) -> bool:
    """Whether it may remove words that the turn has sent, which the reply must then be free to say."""
    if call.tool == "message":
        return json.loads(call.arguments).get("action") in ("edit", "delete")
    return call.tool == "delete_message"
