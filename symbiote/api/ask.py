"""Questions from the owner's other programs, which may be repeating an outsider's words."""

from contextlib import aclosing
from typing import Annotated

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from symbiote.agent.runtime.agent import Agent
from symbiote.agent.session.views import Download, downloads
from symbiote.api.chat import FAILURES
from symbiote.api.routing import Routes
from symbiote.api.wire import Json, caller, use
from symbiote.channels.http import chat_of
from symbiote.config.section import Section
from symbiote.core.events import Outcome, ReplyQueued
from symbiote.core.inbound import Inbound, new_id

routes = Routes()


class Question(Section):
    text: str = Field(pattern=r"\S", max_length=100_000)


class Answer(TypedDict):
    text: str
    sessionId: str
    outcome: Outcome
    files: tuple[Download, ...]


class Failure(TypedDict):
    error: str
    sessionId: str
    outcome: Outcome


@routes.post("/api/v1/ask")
async def ask(request: web.Request, body: Question) -> Answer | Annotated[Json[Failure], 502]:
    """Put a program's question to the agent, as untrusted text in a new session. It is never taken as a command."""
    owner = caller(request)
    # A session each, so that no question waits behind another's held call, and none taints a chat of the owner's.
    session_id = f"owner:ask-{new_id()}"
    message = Inbound(
        session_id=session_id, text=body.text, sender=owner, chat=chat_of(session_id), source="program", untrusted=True
    )
    async with aclosing(use(request, Agent).ask(message, streamed=False)) as feed:
        (reply,) = [item async for item in feed if isinstance(item, ReplyQueued)]
    if reply.outcome in FAILURES:
        return Json(Failure(error=reply.text, sessionId=session_id, outcome=reply.outcome), FAILURES[reply.outcome])
    return {
        "text": reply.text,
        "sessionId": session_id,
        "outcome": reply.outcome,
        "files": downloads(session_id, reply),
    }
