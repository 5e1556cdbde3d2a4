"""A session as its events leave it. Running and recovering both go through `apply`, so they cannot disagree."""

from dataclasses import dataclass, field

from symbiote.core import events as ev
from symbiote.core.inbound import Inbound
from symbiote.core.messages import AssistantMessage, Message, ToolCall, ToolMessage, UserMessage

NOT_RUN = "Not run: the turn ended first."
UNKNOWN = "Interrupted: the outcome is unknown. It may have taken effect, so check before you repeat it."
DROPPED = {  # What the model is told of a turn that it must not take up again.
    "stopped": "(Stopped at the user's request.)",
    "crashes": "(Given up: this request kept crashing Symbiote.)",
}


@dataclass
class Turn:
    opener: Inbound
    messages: list[Inbound] = field(default_factory=list)
    """What the model has been shown in this turn, all answered by its one reply."""
    steps: int = 0
    crashes: int = 0
    paused: bool = False
    answer: str | None = None
    replied: bool = False

    def takes(self, message: Inbound) -> bool:
        """Whether this message joins the turn, and may stop it, rather than wait for the next."""
        return message.sender.is_owner or message.sender == self.opener.sender


@dataclass
class State:
    first: Inbound | None = None
    waiting: dict[str, ev.Accepted] = field(default_factory=dict)
    outcomes: dict[str, ev.ReplyQueued | None] = field(default_factory=dict)
    """Every message id seen, with its reply once it has one."""
    unsent: dict[int, ev.ReplyQueued] = field(default_factory=dict)
    turn: Turn | None = None
    history: list[Message] = field(default_factory=list)
    calls: dict[str, ToolCall] = field(default_factory=dict)
    """The last reply's calls, until each has its result and all enter the history together."""
    started: set[str] = field(default_factory=set)
    results: dict[str, ToolMessage] = field(default_factory=dict)

    @property
    def settled(self) -> bool:
        return not (self.turn or self.waiting or self.unsent)

    @property
    def open_calls(self) -> list[ToolCall]:
        return [call for call in self.calls.values() if call.id not in self.results]

    def news(self) -> list[Inbound]:
        """Waiting messages that belong to the running turn."""
        turn = self.turn
        return [
            each.message for each in self.waiting.values() if turn and not each.command and turn.takes(each.message)
        ]

    def apply(self, event: ev.Event) -> None:
        """Any event may be missing, lost with a damaged line. The history stays valid all the same."""
        match event:
            case ev.Accepted(message=message):
                self.first = self.first or message
                self.waiting[message.id] = event
                self.outcomes[message.id] = None
            case ev.TurnStarted() if event.message_id in self.waiting:
                self.turn = Turn(self.waiting[event.message_id].message)
            case ev.ContextAttached():
                self._attach(event)
            case ev.ModelReplied(message=reply):
                self._add(reply)
                if self.turn:
                    self.turn.steps += 1
                    self.turn.answer = None if reply.calls else reply.text
            case ev.ToolStarted():
                self.started.add(event.call_id)
            case ev.ToolFinished() if event.call_id in self.calls:
                self.results[event.call_id] = ToolMessage(event.call_id, event.tool, event.text, event.failed)
                if not self.open_calls:
                    self._close_calls()
            case ev.ReplyQueued():
                self._settle(event)
            case ev.ReplyDelivered() | ev.ReplyFailed():
                self.unsent.pop(event.reply, None)
            case ev.TurnPaused() if self.turn:
                self.turn.paused = True
            case ev.TurnResumed() if self.turn:
                self.turn.crashes += not self.turn.paused
                self.turn.paused = False
            case ev.TurnEnded():
                self._close_calls()
                self.turn = None
                if event.reason in DROPPED and self.history:
                    self._add(AssistantMessage(DROPPED[event.reason]))
            case ev.Cleared():
                self._close_calls()
                self.history = []

    def _attach(self, event: ev.ContextAttached) -> None:
        messages = [self.waiting.pop(each).message for each in event.message_ids if each in self.waiting]
        for message in messages:
            self._add(UserMessage(f"{event.note}\n{message.text}" if message is messages[-1] else message.text))
        if messages:
            self.turn = self.turn or Turn(messages[0])
            self.turn.messages += messages

    def _add(self, message: UserMessage | AssistantMessage) -> None:
        self._close_calls()
        if isinstance(message, AssistantMessage):
            if not (message.calls or message.text.strip()):
                return
            self.calls = {call.id: call for call in message.calls}
        self.history.append(message)

    def _close_calls(self) -> None:
        for call in self.calls.values():
            missing = ToolMessage(call.id, call.name, UNKNOWN if call.id in self.started else NOT_RUN, failed=True)
            self.history.append(self.results.get(call.id, missing))
        self.calls, self.started, self.results = {}, set(), {}

    def _settle(self, reply: ev.ReplyQueued) -> None:
        for message_id in reply.answers:
            self.outcomes[message_id] = reply
            self.waiting.pop(message_id, None)
        if reply.text:
            self.unsent[reply.seq] = reply
        if self.turn and self.turn.opener.id in reply.answers:
            self.turn.replied = True
