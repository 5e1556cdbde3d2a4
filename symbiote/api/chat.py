"""Sending a message."""

import base64
import time
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Annotated

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from symbiote.agent.runtime.agent import Agent
from symbiote.agent.runtime.attachments import Attachments
from symbiote.agent.session.session_ids import GUEST_MAIN, MAIN, main_id
from symbiote.agent.session.views import Download, downloads
from symbiote.agent.turn.agent_registry import AgentRegistry
from symbiote.api.guard import PEER, Guard
from symbiote.api.parsing import SessionId
from symbiote.api.routing import Routes
from symbiote.api.wire import CALLER, ONLY_AGENT, Events, EventStream, Json, caller, owner_only, use
from symbiote.channels.http import chat_of
from symbiote.channels.ipc import Envelope, IpcChannel
from symbiote.channels.rooms import Rooms
from symbiote.channels.table import installed
from symbiote.config.load import Config
from symbiote.config.section import Section
from symbiote.config.settings import Settings
from symbiote.core import events as ev
from symbiote.core.channels import Attachment
from symbiote.core.errors import Forbidden, Invalid, NotFound, Stopping
from symbiote.core.inbound import PROGRAM_SESSIONS, Inbound, new_id
from symbiote.core.messages import Image
from symbiote.core.people import IPC, Chat, Person
from symbiote.core.rooms import room_of
from symbiote.core.text import shorten
from symbiote.security.people import People
from symbiote.storage.pictures import Pictures

routes = Routes(who="agent token")
FAILURES = {"failed": 502, "refused": 429}
KEPT_FROM_ALL = ("agent:", GUEST_MAIN)
KEPT_FROM_GUESTS = ("owner:", "room:", "sub:", "task:", *PROGRAM_SESSIONS)


class ChatBody(Section):
    text: str | None = None
    message: str | None = Field(default=None, description="Another name for text.")
    session_id: SessionId | None = Field(default=None, description="By default, the caller's main chat.")
    message_id: str | None = Field(default=None, min_length=1, max_length=200, description="A repeat starts nothing.")
    agent: str = Field(default="", description="A named agent. By default the session's, or else the personal one.")
    user: str | None = Field(default=None, description="With the owner's token: speak as this guest.")
    images: list[str] = Field(default=[], max_length=10, description="Pictures, as base64 or data: URLs.")
    ipc: Envelope | None = Field(default=None, description="Sent by another agent, with a signed request.")
    in_person: bool = Field(default=False, description="The owner is typing, so this chat can be the home chat.")
    stream: bool = False
    wait: bool = True


class Ended(TypedDict):
    sessionId: str
    outcome: ev.Outcome
    durationMs: int
    files: tuple[Download, ...]


class ChatAnswer(Ended):
    text: str


class ChatFailure(Ended):
    error: str


class ChatAccepted(TypedDict):
    sessionId: str
    messageId: str


def agents_of(request: web.Request) -> list[str]:
    """Those that the caller may talk to. The personal one has the empty name."""
    registry = use(request, AgentRegistry)
    return [registry.known(request[ONLY_AGENT])] if ONLY_AGENT in request else ["", *registry.names(caller(request))]


async def chosen_session(session_id: SessionId | None, request: web.Request, name: str = "") -> str:
    """The session that a caller means. Nobody may begin one whose id is kept for somebody else."""
    person, agent = caller(request), use(request, Agent)
    if session_id is None:
        return main_id(agent.sessions, person, name)
    if not (await agent.load(session_id)).state.first and session_id != main_id(agent.sessions, person, name):
        _check_not_kept(session_id, person, use(request, Config).settings)
    if person.is_owner and (place := room_of(session_id)):
        use(request, Rooms).get(place[0])
    return session_id


def _check_not_kept(session_id: str, person: Person, settings: Settings) -> None:
    if not person.is_owner and session_id in (MAIN, settings.home_session):
        raise Forbidden(f"The session {session_id} is the owner's. Choose another id, or give none for your own chat.")
    if ":" not in session_id and not session_id.startswith(GUEST_MAIN):
        return  # The usual case, which need not look for installed plugins.
    channels = [f"{each}:" for each in (*installed(), *settings.channels)]
    kept = (*channels, *KEPT_FROM_ALL, *(() if person.is_owner else KEPT_FROM_GUESTS))
    if prefix := next(filter(session_id.startswith, kept), None):
        raise Forbidden(f'Session ids that start with "{prefix}" are given out by Symbiote. Choose another id.')


@routes.post("/api/v1/chat")
async def chat(
    request: web.Request, body: ChatBody, files: list[Attachment]
) -> ChatAnswer | Events | Annotated[Json[ChatAccepted], 202] | Annotated[Json[ChatFailure], 502]:
    """Send a message and get its outcome: whole, streamed, or later. As a multipart form, it can carry files."""
    started = time.monotonic()
    agent, message = use(request, Agent), await _message(request, body, files)
    if not body.wait:
        await agent.accept(message)
        return Json(ChatAccepted(sessionId=message.session_id, messageId=message.id), 202)
    async with aclosing(agent.ask(message, body.stream)) as feed:
        if body.stream:
            return await _stream(request, message, feed, started)
        async for item in feed:
            last = item
    assert isinstance(last, ev.ReplyQueued)
    if last.outcome in FAILURES:
        return Json(_failure(message, last, started), FAILURES[last.outcome])
    return _answer(message, last, started)


async def _message(request: web.Request, sent: ChatBody, files: list[Attachment]) -> Inbound:
    text = sent.text or sent.message or ""
    if not (text.strip() or files or sent.images):
        raise Invalid("text is missing or empty.")
    message = await _inbound(sent, text, request)
    if files or sent.images:
        use(request, Agent).check(message)  # Before anything is stored.
        use(request, Guard).pace_upload(message.sender)
        message = await use(request, Attachments).take(message, files, [_decoded(each) for each in sent.images])
    return message


async def stored_image(encoded: str, pictures: Pictures) -> Image:
    return await pictures.put_image(_decoded(encoded))


def _decoded(picture: str) -> bytes:
    try:
        return base64.b64decode(picture.rpartition(",")[2])
    except ValueError:
        raise Invalid("images: a picture is not valid base64.") from None


async def _inbound(sent: ChatBody, text: str, request: web.Request) -> Inbound:
    agent, allowed = use(request, Agent), agents_of(request)
    if ONLY_AGENT in request and not sent.agent:
        sent = sent.model_copy(update={"agent": request[ONLY_AGENT]})
    if sent.user is not None:
        owner_only(request)
        request[CALLER] = use(request, People).guest_named(sent.user)
    if sent.message_id and agent.sessions.redact(sent.message_id) != sent.message_id:
        raise Invalid("messageId holds a secret, which cannot be stored.")
    if sent.agent and sent.agent not in allowed:
        raise NotFound(f"There is no agent {shorten(sent.agent, 40)} for you here.")
    peer, envelope = request.get(PEER), sent.ipc
    if peer:
        envelope = envelope or Envelope()
        session_id = use(request, IpcChannel).session_for(peer, sent.session_id or sent.agent or None, envelope.hops)
    else:
        session_id = await chosen_session(sent.session_id, request, sent.agent)
    if (name := sent.agent or (await agent.load(session_id)).state.agent) not in allowed:
        raise Forbidden(f"The session {session_id} is with an agent that you cannot reach.")
    return Inbound(
        session_id=session_id,
        text=text,
        sender=caller(request),
        agent=name,
        chat=Chat(IPC, peer) if peer else chat_of(session_id),
        hops=envelope.hops if envelope else 0,
        untrusted=bool(envelope and envelope.untrusted),
        id=sent.message_id or new_id(),
        unattended=not sent.in_person and "Authorization" in request.headers,  # The console signs in by cookie.
    )


def _answer(message: Inbound, reply: ev.ReplyQueued, started: float) -> ChatAnswer:
    return {"text": reply.text, **_ended(message, reply, started)}


def _failure(message: Inbound, reply: ev.ReplyQueued, started: float) -> ChatFailure:
    return {"error": reply.text, **_ended(message, reply, started)}


def _ended(message: Inbound, reply: ev.ReplyQueued, started: float) -> Ended:
    milliseconds = round((time.monotonic() - started) * 1000)
    return {
        "sessionId": message.session_id,
        "outcome": reply.outcome,
        "durationMs": milliseconds,
        "files": downloads(message.session_id, reply),
    }


async def _stream(
    request: web.Request, message: Inbound, feed: AsyncIterator[ev.Live], started: float
) -> web.StreamResponse:
    stream, shown = EventStream(), ""
    item: ev.Live | None = await anext(feed)  # A refusal comes here, while it can still have its own status.
    async with stream.open(request):
        try:
            while item:
                match item:
                    case ev.Delta(text=text) if text:
                        shown += text
                        await stream.send("delta", item)
                    case ev.Reset():
                        shown = ""
                        await stream.send("reset", item)
                    case ev.ModelFailed() if item.attempt:
                        await stream.send("notice", {"provider": item.provider, "message": item.error})
                    case ev.ToolStarted():
                        await stream.send("tool", {"state": "started", "name": item.tool, "arguments": item.arguments})
                    case ev.ToolFinished():
                        await stream.send("tool", {"state": "failed" if item.failed else "finished", "name": item.tool})
                    case ev.ReplyQueued() if item.outcome in FAILURES:
                        await stream.send("error", _failure(message, item, started))
                    case ev.ReplyQueued():
                        if item.text and not shown:
                            await stream.send("delta", ev.Delta(item.text))
                        await stream.send("done", _answer(message, item, started))
                item = await anext(feed, None)
        except Stopping as error:
            await stream.send("error", {"error": str(error), "sessionId": message.session_id})
    return stream.response
