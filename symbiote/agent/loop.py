"""The one loop. Each pass reads the session's state and takes the next step, so resuming is just running it."""

import asyncio
import logging
from dataclasses import dataclass

from symbiote.agent.calls import Calls
from symbiote.agent.draft import LiveDraft
from symbiote.agent.prompt import Prompt
from symbiote.agent.session import Session
from symbiote.agent.silence import spoken
from symbiote.agent.state import Turn
from symbiote.config.settings import SessionSettings
from symbiote.core import events as ev
from symbiote.core.inbound import Inbound
from symbiote.core.models import ModelRequest, Models, ProviderError
from symbiote.tools.registry import Toolbox

log = logging.getLogger(__name__)

TRIES = 3
GAVE_UP = f"Symbiote went down {TRIES} times while working on this, so I gave it up. Send it again to retry."


@dataclass
class Loop:
    settings: SessionSettings
    models: Models
    prompt: Prompt
    toolbox: Toolbox
    calls: Calls

    async def run(self, session: Session) -> None:
        """Carry the session's turn to its end."""
        state = session.state
        while turn := state.turn:
            if turn.replied:
                session.record(ev.TurnEnded("answered"))
            elif turn.answer is not None:
                self._answer(session, turn.answer)
            elif turn.crashes >= TRIES:
                session.end_turn(GAVE_UP, "failed", "crashes")
            elif state.open_calls:
                await self.calls.run(session, turn.opener)
            elif news := state.news():
                self._attach(session, news)
            elif turn.steps >= self.settings.max_iterations:
                session.end_turn(f"I stopped after {turn.steps} steps, unfinished.", "answered", "iterations")
            else:
                await self._ask(session, turn)

    def _attach(self, session: Session, news: list[Inbound]) -> None:
        session.record(ev.ContextAttached(tuple(message.id for message in news), self.prompt.note(news[-1])))

    async def _ask(self, session: Session, turn: Turn) -> None:
        request = ModelRequest(
            system=session.journal.redact(self.prompt.system(turn.opener)),
            messages=tuple(session.state.history),
            tools=self.toolbox.offered(turn.opener.sender),
            max_tokens=self.settings.max_reply_tokens,
        )
        draft = LiveDraft(session)
        try:
            async with asyncio.timeout(None) as session.generating:
                reply = await self.models.complete(request, draft)
        except TimeoutError:  # A new message cut it short; the next pass shows it to the model.
            return
        except ProviderError as error:
            log.warning("No answer in session %s: %s", session.id, error)
            text = str(error) if turn.opener.audience == "owner" else "I cannot answer just now. Try again later."
            session.record(ev.ModelFailed(text))
            session.end_turn(text, "failed")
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
