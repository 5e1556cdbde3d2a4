"""The one loop. Each pass reads the session's state and takes the next step, so resuming is just running it."""

import asyncio
import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from symbiote.agent.calls import Calls
from symbiote.agent.draft import LiveDraft
from symbiote.agent.prompt import Prompt
from symbiote.agent.remembering import Remembering
from symbiote.agent.session import Session
from symbiote.agent.silence import spoken
from symbiote.agent.state import State, Turn
from symbiote.agent.summaries import account
from symbiote.agent.temperature import temperature
from symbiote.agent.window import Window
from symbiote.config.settings import SessionSettings
from symbiote.core import events as ev
from symbiote.core.inbound import Inbound
from symbiote.core.models import ModelRequest, Models, OverBudget, ProviderError, TooLong
from symbiote.journal.blobs import Blobs
from symbiote.security.rates import RateLimit
from symbiote.tools.registry import Toolbox

log = logging.getLogger(__name__)

TRIES, BLINKS, SQUEEZES = 3, 5, 3
BURST_GAP, LONGEST_BURST = 1.0, 15.0
CAUSES = {"parent": "sub-agent", "task": "task", "heartbeat": "heartbeat"}
GAVE_UP = f"Symbiote went down {TRIES} times while working on this, so I gave it up. Send it again to retry."
REPORT = "An agent ran out of steps. In its voice, tell the user what has been done and what is left."


@dataclass
class Loop:
    settings: SessionSettings
    models: Models
    prompt: Prompt
    window: Window
    remembering: Remembering
    toolbox: Toolbox
    calls: Calls
    blobs: Blobs
    tell_owner: Callable[[str], None]
    _reports: RateLimit = field(default_factory=lambda: RateLimit(1))

    async def run(self, session: Session) -> None:
        """Carry the session's turn to its end, or until it is held for the owner's approval."""
        try:
            while (turn := session.state.turn) and (not turn.held or session.state.release()):
                await self._step(session, turn)
        except OverBudget as error:
            session.end_turn(_for_audience(session, str(error), "My allowance for today is used up."), "refused")
        except ProviderError as error:
            log.warning("No answer in session %s: %s", session.id, error)
            text = _for_audience(session, str(error), "I cannot answer just now. Try again later.")
            session.record(ev.ModelFailed(text))
            session.end_turn(text, "failed")
            if not session.private and self._reports.take(session.id):
                self.tell_owner(f"I could not answer in {session.id}. {error}")

    async def _step(self, session: Session, turn: Turn) -> None:
        state = session.state
        if turn.replied:
            session.record(ev.TurnEnded("answered"))
        elif turn.answer is not None:
            self._answer(session, turn.answer)
        elif turn.crashes >= TRIES:
            session.end_turn(GAVE_UP, "failed", "crashes")
        elif turn.held:
            session.record(ev.ApprovalDecided(turn.held.call_id, state.release() or "withdrawn"))
        elif state.history.open_calls:
            await self.calls.run(session, turn)
        elif (pause := _rest_of_burst(state)) > 0:
            await asyncio.sleep(pause)
        elif news := state.news():
            await self._attach(session, news)
        elif stuck := turn.progress.stuck():
            session.end_turn(_for_audience(session, stuck, "I could not do that."), "answered", "stuck")
        elif turn.steps + turn.blinks * self.settings.max_iterations == turn.opener.max_steps:
            await self._report(session, turn)
        elif turn.steps < self.settings.max_iterations:
            await self._ask(session, turn)
        elif turn.blinks < BLINKS:
            session.record(ev.Blinked())
        else:
            await self._report(session, turn)

    async def _attach(self, session: Session, news: list[Inbound]) -> None:
        recalled = await self.remembering.recall(session, news, await self.window.limit(session))
        session.record(ev.ContextAttached(tuple(each.id for each in news), self.prompt.note(news[-1]), recalled))

    async def _ask(self, session: Session, turn: Turn) -> None:
        history = session.state.history
        system = session.journal.redact(self.prompt.system(turn.opener))
        tools = self.toolbox.offered(turn.opener.sender)
        gauge, limit = self.window.gauge(history, system, tools), await self.window.limit(session)
        for squeezes in range(SQUEEZES + 1):
            await self.window.fit(session, gauge, limit)
            if history is not session.state.history:  # Something was forgotten meanwhile.
                break
            request = ModelRequest(
                system=system,
                messages=tuple(history.messages),
                tools=tools,
                max_tokens=self.settings.max_reply_tokens,
                temperature=temperature((turn.messages or [turn.opener])[-1].text),
                read_image=self.blobs.read_image,
                input_tokens=gauge.tokens(history.size),
                prefer=session.state.model,
                session_id=session.id,
                cause="blink" if turn.blinks else CAUSES.get(turn.opener.source, "chat"),
                for_guest=not turn.opener.sender.is_owner,
                squeezed=squeezes == SQUEEZES,
            )
            try:
                return await self._generate(session, turn, request)
            except TooLong as error:
                session.record(ev.ModelFailed(_for_audience(session, str(error), "The request was too long.")))
                limit = min(error.limit, request.input_tokens)
        return None

    async def _generate(self, session: Session, turn: Turn, request: ModelRequest) -> None:
        """Record the model's reply, unless a new message comes first; the next pass then shows it to the model."""
        if session.state.news():
            return
        draft = LiveDraft(session)
        try:
            async with asyncio.timeout(None) as session.generating:
                reply = await self.models.complete(request, draft)
        except TimeoutError:
            return
        else:
            session.record(ev.ModelReplied(reply.message, reply.model, reply.usage))
        finally:
            session.generating = None
            if turn.answer is None:
                draft.reset()

    def _answer(self, session: Session, answer: str) -> None:
        text = spoken(answer)
        LiveDraft(session).show(text)
        if answer.strip():
            session.end_turn(text, "answered" if text else "silent")
        else:
            session.end_turn("The model gave an empty answer. Please try again.", "failed", "empty")

    async def _report(self, session: Session, turn: Turn) -> None:
        history, limit = session.state.history, await self.window.limit(session)
        work = [message for message, _ in history.split(turn.began, turn.began)[1]]
        report = await account(self.models, session, REPORT, history.summary, work, limit, "blink")
        done = ", ".join(f"{name} ×{count}" for name, count in turn.progress.done.items()) or "nothing"
        text = f"I ran out of steps before finishing. Done so far: {done}. Say “continue” for what is left."
        session.end_turn(f"{text}\n\n{spoken(report or '')}".strip(), "answered", "iterations")


def _rest_of_burst(state: State) -> float:
    """How much longer to wait for the sender's next message."""
    times = [state.waiting[message.id].at for message in state.news() if message.bursty]
    if not times or times[-1] > time.time() + 1:  # The clock was set back.
        return 0
    return min(times[-1] + BURST_GAP, times[0] + LONGEST_BURST) - time.time()


def _for_audience(session: Session, detail: str, notice: str) -> str:
    """Errors may name files, hosts and money, which only the owner's private chats are told."""
    return detail if session.private else notice
