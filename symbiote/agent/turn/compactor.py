"""The context monitor: keeps a session's history within the model's window."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from symbiote.agent.session.history import BYTES_PER_TOKEN, History, clipped, size_of
from symbiote.agent.session.session import Session
from symbiote.agent.turn.agent_registry import AgentRegistry
from symbiote.agent.turn.executor import ToolExecutor
from symbiote.agent.turn.memory_sync import MemorySync
from symbiote.agent.turn.summaries import account, transcript
from symbiote.core.events import Summary
from symbiote.core.inbound import Inbound
from symbiote.core.messages import AssistantMessage, Message, UserMessage
from symbiote.core.models import ToolSpec
from symbiote.core.text import shorten

LEVELS = ((0.9, 0.1), (0.8, 0.2), (0.7, 0.3))
"""From so full, the share of the room that the recent messages keep."""
STAGE_FROM = 0.8
CLIP_FROM, CLIP_TO = 0.85, 0.6
SUMMARISE = (
    "You keep the notes that let an agent go on with a long conversation. Rewrite the notes to take in what came next. "
    "Keep facts, names, numbers, decisions, file paths, what the user wants, and what is still to do."
)


@dataclass(frozen=True)
class Gauge:
    """Turns sizes into tokens, at the rate that the provider last reported."""

    overhead: int
    """The bytes of the system prompt and the tools."""
    measured: tuple[int, int] | None

    def tokens(self, size: int) -> int:
        tokens, known = self.measured or (0, 0)
        # A server that leaves cached tokens out of its count reports far too few.
        rate = max(tokens / (self.overhead + known), 0.6 / BYTES_PER_TOKEN) if tokens else 1 / BYTES_PER_TOKEN
        unknown = max(0, size - known)
        return round((self.overhead + size - unknown) * rate + unknown * max(rate, 1.15 / BYTES_PER_TOKEN))


class Compactor:
    def __init__(self, agents: AgentRegistry, memory_sync: MemorySync, calls: ToolExecutor, most_tokens: int) -> None:
        self._agents = agents
        self._memory_sync = memory_sync
        self._calls = calls
        self.most_tokens = most_tokens
        self._tools: tuple[Sequence[ToolSpec], int] = ((), 0)

    async def limit(self, session: Session | None) -> int:
        return min(
            await self._agents.of(session).models.window(session.state.model if session else ""), self.most_tokens
        )

    def gauge(self, history: History, system: str, tools: Sequence[ToolSpec]) -> Gauge:
        if tools is not self._tools[0]:
            self._tools = tools, len(json.dumps([vars(tool) for tool in tools]))
        return Gauge(len(system.encode()) + self._tools[1], history.measured)

    async def fit(self, session: Session, gauge: Gauge, limit: int) -> None:
        """Compact as hard as the fullness calls for, if at all."""
        history, turn = session.state.history, session.state.turn
        assert turn
        fullness = gauge.tokens(history.size) / limit
        share = next((share for level, share in LEVELS if fullness >= level), None)
        if share is None:
            return
        before = _cut(history, gauge, gauge.tokens(0) + share * (limit - gauge.tokens(0)))
        dropped, kept = history.split(before, turn.began)
        if dropped and fullness >= STAGE_FROM:
            await self._memory_sync.stage(session, before)
        text = await self._summarise(session, dropped, limit) if dropped else history.summary
        if history is not session.state.history:  # Something was forgotten meanwhile.
            return
        steps = zip(history.messages, history.marks, strict=True)
        own = [each for each, mark in steps if turn.began <= mark < before and isinstance(each, AssistantMessage)]
        trail = transcript([each for each in own if each.untrusted], clean=False)
        if turn.compacted:
            trail = f"{history.trail}\n{trail}"
        trail = "" if session.state.foreign else trail.strip()[-min(6000, limit // 6) :]
        staying = [message for message, _ in kept]
        clip = _clip(staying, len((text + trail).encode()), gauge, limit)
        whole = self._keep(session, staying, clip) if clip else ""
        if dropped or clip:
            session.record(Summary(text, before, clip, whole, trail))

    async def command(self, session: Session, message: Inbound, _: str) -> str:
        history = session.state.history
        dropped, _kept = history.split(session.journal.seq, session.journal.seq)
        if not dropped:
            return "There is nothing to compact."
        text = await self._summarise(session, dropped, await self.limit(session))
        if history is not session.state.history:
            return "Something was forgotten meanwhile. Send /compact again."
        session.record(Summary(text, session.journal.seq))
        return f"Compacted {len(dropped)} messages into a summary."

    async def _summarise(self, session: Session, dropped: list[Message], limit: int) -> str:
        so_far = session.state.history.summary
        if text := await account(
            self._agents.of(session).models, session, SUMMARISE, so_far, dropped, limit, "summary"
        ):
            return text
        # With no model, the start of each thing that the user said is the best trace.
        said = [
            shorten((each.own or each.text).rpartition("</memory>")[2], 200)
            for each in dropped
            if isinstance(each, UserMessage) and (each.own or not each.untrusted)
        ]
        room = min(4000, limit // 8)
        return f"{so_far[:room]}\nOlder messages were cut. The user had said:\n" + "\n".join(said)[-room:]

    def _keep(self, session: Session, messages: list[Message], clip: int) -> str:
        whole = "\n\n".join(message.text for message in messages if len(message.text) > clip)
        name = f"{session.journal.name.rpartition('/')[2]}-{session.journal.seq}"
        return self._calls.keep_whole(session, name, whole, session.state.tainted) if whole else ""


def _cut(history: History, gauge: Gauge, tokens: float) -> int:
    """The earliest mark from which the history fits. The newest step always stays."""
    before, size = history.marks[-1], 0
    for at in range(len(history.marks) - 1, 0, -1):
        size += size_of(history.messages[at])
        if gauge.tokens(size) > tokens:
            break
        if history.marks[at - 1] != history.marks[at]:
            before = history.marks[at]
    return before


def _clip(messages: list[Message], summary: int, gauge: Gauge, limit: int) -> int:
    """The length to which single messages must be cut; 0 if they fit whole, or if cutting is no use."""

    def tokens(clip: int) -> int:
        return gauge.tokens(summary + sum(size_of(clipped(each, clip, "")) for each in messages))

    whole = gauge.tokens(summary + sum(map(size_of, messages)))
    if whole < CLIP_FROM * limit:
        return 0
    clip = limit * BYTES_PER_TOKEN
    while clip > 400 and tokens(clip) > max(CLIP_TO * limit, (gauge.tokens(summary) + limit) / 2):
        clip = clip * 3 // 4
    return clip if tokens(clip) < 0.9 * whole else 0
