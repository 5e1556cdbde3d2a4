"""The one loop. Each pass reads the session's state and takes the next step, so resuming is just running it."""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial

from symbiote.agent.session.session import Session
from symbiote.agent.session.silence import silence_is_offered, spoken
from symbiote.agent.session.slices import Slices
from symbiote.agent.session.state import State
from symbiote.agent.session.turn import Turn
from symbiote.agent.turn import profile
from symbiote.agent.turn.agent_registry import AgentRegistry
from symbiote.agent.turn.compactor import Compactor
from symbiote.agent.turn.draft import LiveDraft
from symbiote.agent.turn.ending import Ending
from symbiote.agent.turn.executor import ToolExecutor
from symbiote.agent.turn.memory_sync import MemorySync
from symbiote.agent.turn.prompt import Prompt
from symbiote.agent.turn.summaries import account
from symbiote.agent.turn.temperature import temperature
from symbiote.config.settings import SessionSettings
from symbiote.core import events as ev
from symbiote.core.agents import TurnContext
from symbiote.core.errors import StorageError, SymbioteError
from symbiote.core.inbound import Inbound
from symbiote.core.models import ModelRequest, OverBudget, ProviderError, TooLong
from symbiote.providers.repair.continuing import whole_reply
from symbiote.security.rates import RateLimit
from symbiote.storage.pictures import Pictures

log = logging.getLogger(__name__)

TRIES, BLINKS, SQUEEZES = 3, 5, 3
BUDGET_RETRY = 60.0
BURST_GAP, LONGEST_BURST = 1.0, 15.0

GAVE_UP = f"Symbiote went down {TRIES} times while working on this, so I gave it up. Send it again to retry."
NO_WORDS = "The model gave an empty answer. Please try again."
REPORT = "An agent ran out of steps. In its voice, tell the user what has been done and what is left."


class _Over(BaseException):
    """The turn has ended or is held, with no answer for middleware to see. Like a cancellation, it is no error."""


@dataclass
class Loop:
    settings: SessionSettings
    agents: AgentRegistry
    prompt: Prompt
    compactor: Compactor
    memory_sync: MemorySync
    slices: Slices
    executor: ToolExecutor
    ending: Ending
    pictures: Pictures
    tell_owner: Callable[[str], None]
    _reports: RateLimit = field(default_factory=lambda: RateLimit(1))

    async def run(self, session: Session) -> None:
        """Carry the session's turn to its end, or until it is held for the owner's approval."""
        try:
            turn = session.state.turn
            if turn and turn.replied:
                session.record(ev.TurnEnded("answered"))
            elif turn and turn.crashes >= TRIES and turn.answer is None:
                await self._give_up(session, GAVE_UP, "failed", "crashes")
            elif turn and _can_go_on(session.state):
                agent = (await self.agents.resolve(session.state.agent)).definition
                answer = await agent.around_turn(_context(session, turn), partial(self._work, session))
                if _can_go_on(session.state):
                    await self._answer(session, answer)
        except _Over:
            pass
        except StorageError:
            raise
        except OverBudget as error:
            await self._out_of_budget(session, error)
        except ProviderError as error:
            log.warning("No answer in session %s: %s", session.id, error)
            text = _for_audience(session, str(error), "I cannot answer just now. Try again later.")
            session.record(ev.ModelFailed(text, advice=_for_audience(session, error.advice, "")))
            await self._give_up(session, text, "failed")
            if not session.private and self._reports.take(session.id):
                self.tell_owner(f"I could not answer in {session.id}. {error}")
        except SymbioteError as error:
            await self.ending.end(session, str(error), "failed")

    async def _out_of_budget(self, session: Session, error: OverBudget) -> None:
        """A job's turn stays open, so that it goes on from this step and repeats no effect."""
        turn = session.state.turn
        if not (turn and turn.opener.job):
            text = _for_audience(session, str(error), "My allowance for today is used up.")
            await self._give_up(session, text, "refused")
            return
        session.retry_at = time.monotonic() + BUDGET_RETRY
        if not turn.delayed:
            session.record(ev.TurnDelayed())
            job = turn.opener.job
            named = job if session.private and not turn.opener.untrusted else replace(job, title="")
            self.tell_owner(f"The {named.label} is delayed, and goes on as soon as there is budget.")
        if not turn.paused:
            session.record(ev.TurnPaused())

    async def _work(self, session: Session) -> str:
        while (turn := session.state.turn) and _can_go_on(session.state):
            if turn.answer is None:
                await self._step(session, turn)
            elif spoken(answer := turn.after_asides(turn.answer)) or not turn.owes_words:
                return answer
            elif turn.nudged:
                await self.ending.end(session, NO_WORDS, "failed", "empty")
            else:
                session.record(ev.Nudged())
        raise _Over

    async def _step(self, session: Session, turn: Turn) -> None:
        state = session.state
        if state.agent in self.agents.changed:
            await self.agents.resolve(state.agent)
        elif turn.held:
            session.record(ev.ApprovalDecided(turn.held.call_id, state.release() or "withdrawn"))
        elif state.history.open_calls:
            await self.executor.run(session, turn)
        elif (pause := _rest_of_burst(state)) > 0:
            await asyncio.sleep(pause)
        elif news := state.unshown_messages():
            await self._attach(session, news)
        elif stuck := turn.progress.stuck():
            await self._give_up(session, _for_audience(session, stuck, "I could not do that."), "answered", "stuck")
        elif turn.replies == turn.opener.max_steps:
            await self._report(session, turn)
        elif turn.steps < self.settings.max_iterations:
            await self._ask(session, turn)
        elif turn.blinks < BLINKS:
            session.record(ev.Blinked())
        else:
            await self._report(session, turn)

    async def _attach(self, session: Session, news: list[Inbound]) -> None:
        agent, limit = self.agents.of(session).definition, await self.compactor.limit(session)
        if session.state.history.profile_due and not agent.name:
            await profile.renew(self.prompt.facts, session, news[0].audience, limit)
        recalled = await self.memory_sync.recall(session, news, limit) if agent.recall else ()
        session.record(ev.ContextAttached(tuple(each.id for each in news), self.prompt.note(news[-1]), recalled))

    async def _ask(self, session: Session, turn: Turn) -> None:
        session.retry_at = 0
        history, role, sender = session.state.history, self.agents.of(session), turn.opener.sender
        async with self.slices.holding(role.definition, role.definition.slices, session.id, sender) as held:
            context = _context(session, turn, held.values)
        prompt = await self.prompt.system_of(role.definition, context, turn.opener, history.profile)
        redact = session.journal.redact
        system = redact(prompt.full)
        tools = role.toolbox.offered(sender)
        gauge, limit = self.compactor.gauge(history, system, tools), await self.compactor.limit(session)
        for squeezes in range(SQUEEZES + 1):
            await self.compactor.fit(session, gauge, limit)
            if history is not session.state.history:  # Something was forgotten meanwhile.
                break
            request = ModelRequest(
                system=system,
                messages=tuple(history.messages),
                tools=tools,
                max_tokens=self.settings.max_reply_tokens,
                temperature=temperature((turn.messages or [turn.opener])[-1].text),
                read_image=self.pictures.read_image,
                input_tokens=gauge.tokens(history.size),
                prefer=session.state.model,
                session_id=session.id,
                cause="blink" if turn.blinks else turn.opener.traits.cause,
                for_guest=not turn.opener.sender.is_owner,
                squeezed=squeezes == SQUEEZES,
                short_system=lambda: redact(prompt.short()),
                may_stay_silent=silence_is_offered(turn.opener),
            )
            try:
                return await self._generate(session, turn, context, request)
            except TooLong as error:
                session.record(ev.ModelFailed(_for_audience(session, str(error), "The request was too long.")))
                limit = min(error.limit, request.input_tokens)
        return None

    async def _generate(self, session: Session, turn: Turn, context: TurnContext, request: ModelRequest) -> None:
        """Record the model's reply, unless a new message comes first; the next pass then shows it to the model."""
        if session.state.unshown_messages():
            return
        draft, role = LiveDraft(session), self.agents.of(session)
        session.generating = cut = asyncio.timeout(None)
        try:
            async with cut:
                reply = await role.definition.around_model(
                    context, request, partial(whole_reply, role.models, draft=draft)
                )
        except TimeoutError:
            if not cut.expired():
                raise
            if session.state.turn is turn and session.state.unshown_messages():  # Else it was cut by forgetting.
                session.cut_short = session.draft or session.cut_short
        except asyncio.CancelledError:
            session.cut_short = session.draft or session.cut_short
            raise
        else:
            session.generating = None
            specs = [each for each in role.definition.slices if each.name in reply.state and each.scope == "session"]
            async with self.slices.holding(role.definition, specs, session.id, context.sender) as held:
                changes = await self.slices.propose(held, session, reply.state)
                # In the journal, the label outlasts the forgetting of what caused it.
                message = replace(reply.message, untrusted=True) if session.state.history.tainted else reply.message
                session.record(ev.ModelReplied(message, reply.model, reply.usage, state=changes))
        finally:
            session.generating = None
            if turn.answer is None:
                draft.reset()

    async def _answer(self, session: Session, answer: str) -> None:
        text, turn = spoken(answer), session.state.turn
        sent = turn.sent if turn else []
        if turn and not text and turn.opener.traits.awaits_answer:
            text = "\n\n".join(sent)  # That was its answer, for which a caller may be waiting.
        LiveDraft(session).show(text)
        if answer.strip() or sent:
            await self.ending.end(session, text, "answered" if text else "silent")
        else:
            await self.ending.end(session, NO_WORDS, "failed", "empty")

    async def _report(self, session: Session, turn: Turn) -> None:
        history, limit = session.state.history, await self.compactor.limit(session)
        work = [message for message, _ in history.split(turn.began, turn.began)[1]]
        report = await account(self.agents.of(session).models, session, REPORT, history.summary, work, limit, "blink")
        done = ", ".join(f"{name} ×{count}" for name, count in turn.progress.done.items()) or "nothing"
        text = f"I ran out of steps before finishing. Done so far: {done}. Say “continue” for what is left."
        await self._give_up(session, f"{text}\n\n{spoken(report or '')}".strip(), "answered", "iterations")

    async def _give_up(self, session: Session, text: str, outcome: ev.Outcome, reason: str = "") -> None:
        """End a turn that has no answer of the model's, keeping what it said on the way."""
        turn = session.state.turn
        await self.ending.end(session, turn.after_asides(text) if turn else text, outcome, reason)


def _can_go_on(state: State) -> bool:
    return bool(state.turn and not state.turn.replied and (not state.turn.held or state.release()))


def _context(session: Session, turn: Turn, state: Mapping[str, str] | None = None) -> TurnContext:
    opener = turn.opener
    return TurnContext(
        agent=session.state.agent,
        session_id=session.id,
        sender=opener.sender,
        message_id=opener.id,
        text=opener.text,
        step=turn.replies,
        state=state or {},
    )


def _rest_of_burst(state: State) -> float:
    """How much longer to wait for the sender's next message."""
    times = [state.waiting[message.id].at for message in state.unshown_messages() if message.bursty]
    if not times or times[-1] > time.time() + 1:  # The clock was set back.
        return 0
    return min(times[-1] + BURST_GAP, times[0] + LONGEST_BURST) - time.time()


def _for_audience(session: Session, detail: str, notice: str) -> str:
    """Errors may name files, hosts and money, which only the owner's private chats are told."""
    return detail if session.private else notice
