"""What a session's turns did, step by step: its journal joined with the record of spend."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from symbiote.agent.session.views import iso
from symbiote.core import events as ev
from symbiote.usage.records import Spent, Totals


@dataclass(kw_only=True)
class Step:
    at: str
    kind: str
    name: str = ""
    """The speaker, model, tool or outcome."""
    text: str = ""
    duration_ms: int | None = None
    spent: Totals | None = None
    estimated: bool = False
    """The model has no known price, or the request never reported what it used."""
    turn: int | None = None


@dataclass
class Turn:
    number: int
    started_at: str
    outcome: str = "unfinished"
    duration_ms: int | None = None
    tools: int = 0
    failed_attempts: int = 0
    spent: Totals = field(default_factory=Totals)


class Timeline:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.turns: list[Turn] = []
        self.spent = Totals()
        self.seq = 0
        self._turn: Turn | None = None
        self._began = self._asked = 0.0
        """When the turn started, and when the model could first have been asked."""
        self._calls: dict[str, float] = {}
        self._counted: set[str] = set()

    def extend(self, events: Sequence[ev.Event], spend: Iterable[Spent]) -> list[Step]:
        """Take the next events and the session's spend around them, and return the new steps."""
        known = len(self.steps)
        waiting = deque(sorted((each for each in spend if each.id not in self._counted), key=lambda each: each.at))
        for event in events:
            due = []
            while waiting and waiting[0].at <= event.at:
                due.append(waiting.popleft())
            # A request is booked just before its reply is written. Others were summaries, or were cut short.
            own = due.pop() if due and isinstance(event, ev.ModelReplied) else None
            for each in due:
                self._add(Step(at=iso(each.at), kind="spend", name=each.model, text=each.cause), each)
            if step := self._step(event):
                self._add(step, own)
            if isinstance(event, ev.TurnEnded):
                self._turn = None
            if not isinstance(event, ev.Accepted | ev.Absorbed | ev.ReplyDelivered):
                self._asked = event.at
            self.seq = event.seq
        return self.steps[known:]

    def _add(self, step: Step, spent: Spent | None) -> None:
        turn = self._turn
        if spent:
            self._counted.add(spent.id)
            step.spent, step.estimated = Totals(), spent.unpriced or spent.provisional
            for totals in step.spent, self.spent, *([turn.spent] if turn else []):
                totals.add(spent)
        if turn:
            step.turn = turn.number
            turn.tools += step.kind in ("result", "tool failed")
            turn.failed_attempts += step.kind == "attempt failed"
        self.steps.append(step)

    def _step(self, event: ev.Event) -> Step | None:
        def step(kind: str, name: str = "", text: str = "", since: float | None = None) -> Step:
            took = None if since is None else max(0, round((event.at - since) * 1000))
            return Step(at=iso(event.at), kind=kind, name=name, text=text, duration_ms=took)

        match event:
            case ev.Accepted(message=message):
                who = message.sender.name or message.sender.id
                return step("message", who if message.by_person else message.source, message.text)
            case ev.TurnStarted():
                self._turn, self._began = Turn(len(self.turns) + 1, iso(event.at)), event.at
                self.turns.append(self._turn)
            case ev.TurnEnded() if turn := self._turn:
                ended = step("turn ended", event.reason, since=self._began)
                turn.outcome, turn.duration_ms, ended.spent = event.reason, ended.duration_ms, turn.spent
                return ended
            case ev.TurnResumed():
                return step("resumed", text="after a restart")
            case ev.ContextAttached() if event.recalled:
                return step("recalled", text="\n".join(f"[{each.label}] {each.text}" for each in event.recalled))
            case ev.ModelReplied(message=reply):
                return step("model", event.model, reply.text if reply.calls else "", self._asked)
            case ev.ModelFailed() if event.attempt:
                return step("attempt failed", event.provider, event.error, self._asked)
            case ev.ModelFailed():
                return step("model failed", text=event.error)
            case ev.ToolStarted():
                self._calls[event.call_id] = event.at
                return step("tool", event.tool, event.arguments)
            case ev.ToolFinished():
                kind = "tool failed" if event.failed else "result"
                return step(kind, event.tool, event.text, self._calls.pop(event.call_id, None))
            case ev.ApprovalAsked():
                return step("held", event.tool, f"{event.call_id}: {event.reason}")
            case ev.ApprovalDecided():
                return step("approval", event.decision, event.call_id)
            case ev.ChildStarted():
                return step("sub-agent", event.session_id)
            case ev.Summary():
                return step("summary", text=event.text)
            case ev.Folded():
                return step("folded", text="Untrusted text from earlier turns was put away, and the model asked again.")
            case ev.Cleared():
                return step("history cleared")
            case ev.ReplyQueued() if event.shown:
                return step("reply", text=event.shown)
            case ev.Sent() if event.text:
                return step("reply", text=event.text)
            case ev.FileAttached() if event.file:
                return step("file", text=event.file.name)
            case ev.ReplyAttempted():
                return step("delivery retried", text=event.error)
            case ev.ReplyFailed():
                return step("delivery failed", text=event.error)
        return None
