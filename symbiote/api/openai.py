"""The agent as a model of the OpenAI API, for chat front ends."""

import re
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from dataclasses import replace

from aiohttp import web

from symbiote.agent.runtime.agent import Agent
from symbiote.agent.session.history import BYTES_PER_TOKEN
from symbiote.agent.session.silence import spoken
from symbiote.agent.session.views import downloads
from symbiote.agent.turn.agent_registry import AgentRegistry
from symbiote.api.camel import dumps
from symbiote.api.chat import FAILURES, agents_of, stored_image
from symbiote.api.guard import Guard
from symbiote.api.openai_files import file_notes, without_file_notes
from symbiote.api.openai_threads import Line, Threads
from symbiote.api.openai_wire import ChatCompletion, Completion, CompletionBody, Model, ModelList, error_body, failure
from symbiote.api.routing import Routes
from symbiote.api.wire import ONLY_AGENT, Events, EventStream, Json, caller, use
from symbiote.channels.http import chat_of
from symbiote.core import events as ev
from symbiote.core.errors import Invalid, NotFound, Stopping
from symbiote.core.inbound import Inbound
from symbiote.core.messages import UserMessage
from symbiote.core.models import ModelRequest, Models, OverBudget, ProviderError, Unwatched, Usage
from symbiote.core.text import shorten, well_formed
from symbiote.storage.pictures import Pictures

routes = Routes(who="agent token")
OWN = "symbiote"
MOST_PICTURES = 10
LONGEST_GUIDANCE = 50_000
CHORE_TOKENS = 1000
CHORE_HISTORY = re.compile(r"<chat_history>|### Chat History")


@routes.get("/v1/models")
async def models(request: web.Request) -> ModelList:
    """The agents that the caller may talk to, as OpenAI models."""
    return {"object": "list", "data": [_described(name) for name in _names(request)]}


@routes.get("/v1/models/{id}")
async def model(request: web.Request) -> Model:
    """One agent, as an OpenAI model."""
    return _described(_known(request, request.match_info["id"]))


@routes.post("/v1/chat/completions")
async def completions(request: web.Request, body: CompletionBody) -> Json[ChatCompletion] | Events:
    """Answer the last message of a conversation, in the format of OpenAI's Chat Completions."""
    name, lines = _known(request, body.model), without_file_notes(body.lines())
    if len(body.guidance) > LONGEST_GUIDANCE:
        raise Invalid(f"The system message is longer than the limit of {LONGEST_GUIDANCE:,} characters.")
    agent_name = "" if name == OWN else name
    try:
        chain = (await use(request, AgentRegistry).resolve(agent_name)).models
        room = await chain.window("") * BYTES_PER_TOKEN // 4
    except ProviderError:
        if caller(request).is_owner:
            raise
        raise ProviderError("I cannot answer just now. Try again later.") from None
    chore = len(lines) == 1 and lines[0].text.startswith("### Task:") and CHORE_HISTORY.search(lines[0].text)
    if chore and ONLY_AGENT not in request:  # A token for one agent does not open the bare model.
        return await _respond(request, body, _chore(request, chain, lines[0].text))
    message = Inbound(
        session_id="",
        chat=chat_of(""),
        text=lines[-1].text.strip() or "(picture)",
        sender=caller(request),
        agent=agent_name,
        guidance=body.guidance,
    )
    if any(line.pictures for line in lines):
        use(request, Guard).pace_upload(message.sender)
    message = await _with_pictures(request, message, lines[-1].pictures)
    retry = request.headers.get("x-stainless-retry-count", "0") != "0"
    key = request.headers.get("Idempotency-Key", "")
    with use(request, Threads).placed(message, lines, retry, key, room) as message:
        if message.earlier:
            message = await _with_earlier_pictures(request, message, lines[:-1])
        async with aclosing(use(request, Agent).ask(message, bool(body.stream))) as feed:
            return await _respond(request, body, feed, message.session_id)


def _names(request: web.Request) -> list[str]:
    return [name or OWN for name in agents_of(request)]


def _known(request: web.Request, name: str) -> str:
    if name not in (names := _names(request)):
        raise NotFound(f"There is no model {shorten(name, 64)} here. Choose from: {', '.join(names)}.")
    return name


def _described(name: str) -> Model:
    return {"id": name, "object": "model", "created": 0, "owned_by": OWN}


async def _with_pictures(request: web.Request, message: Inbound, urls: tuple[str, ...]) -> Inbound:
    if len(urls) > MOST_PICTURES:
        raise Invalid(f"A message may hold {MOST_PICTURES} pictures.")
    if not all(url.startswith("data:") for url in urls):
        raise Invalid("Send a picture as a data: URL. Other addresses are not fetched.")
    images = [await stored_image(url, use(request, Pictures)) for url in urls]
    return replace(message, images=(*images, *message.images))


async def _with_earlier_pictures(request: web.Request, message: Inbound, history: list[Line]) -> Inbound:
    """A new session is shown the latest pictures of its history. One that cannot be read must not end the chat."""
    urls = [url for line in history for url in line.pictures]
    for url in urls[::-1][: MOST_PICTURES - len(message.images)]:
        with suppress(Invalid):
            message = await _with_pictures(request, message, (url,))
    return message


async def _chore(request: web.Request, chain: Models, text: str) -> AsyncIterator[ev.Live]:
    """A front end wants a title or tags for a chat. The bare model answers: no session, no tools and no memory."""
    agent, person = use(request, Agent), caller(request)
    agent.pace(person)
    asked = ModelRequest(
        system="Do the task, and answer in the format that it asks for.",
        messages=[UserMessage(agent.sessions.redact(well_formed(text)))],
        max_tokens=CHORE_TOKENS,
        input_tokens=len(text) // BYTES_PER_TOKEN,
        cause="front end",
        for_guest=not person.is_owner,
        squeezed=True,
    )
    try:
        reply = await chain.complete(asked, Unwatched())
    except (ProviderError, OverBudget) as error:
        cause = agent.sessions.redact(str(error)) if person.is_owner else "I cannot answer just now."
        yield ev.ReplyQueued(cause, chat_of(""), outcome="refused" if isinstance(error, OverBudget) else "failed")
    else:
        yield ev.ModelReplied(reply.message, reply.model, reply.usage)
        yield ev.ReplyQueued(reply.message.text, chat_of(""))


async def _respond(
    request: web.Request, sent: CompletionBody, feed: AsyncIterator[ev.Live], session_id: str = ""
) -> web.StreamResponse:
    """A stream opens with its first text, so that a failure before then still has its own status."""
    out, stream, draft, usage = Completion(sent.model), EventStream().response, "", Usage()

    async def send(data: object) -> None:
        if not stream.prepared:
            await stream.prepare(request)
            await send(out.chunk(role="assistant", content=""))
        await stream.write(f"data: {data if isinstance(data, str) else dumps(data)}\n\n".encode())

    async def fail(text: str, status: int) -> web.StreamResponse:
        await send(error_body(text, status))
        return stream

    with suppress(ConnectionError):
        try:
            async for item in feed:
                match item:
                    case ev.Delta() if sent.stream:
                        draft += item.text
                        if more := out.towards(draft):
                            await send(out.chunk(content=more))
                    case ev.Reset():
                        draft = ""
                    case ev.ModelReplied():
                        usage = _sum(usage, item.usage)
                        if item.message.calls:
                            out.pause(spoken(item.message.text))
                    case ev.ReplyQueued():
                        reply = item
        except (Stopping, NotFound) as error:
            if not stream.prepared:
                raise
            return await fail(str(error), 503 if isinstance(error, Stopping) else 404)
        if status := FAILURES.get(reply.outcome):
            return await fail(reply.text, status) if stream.prepared else failure(reply.text, status)
        files = downloads(session_id, reply)
        notes = file_notes(files, str(request.url.origin())) if files else ""
        if not sent.stream:
            return Json(out.whole(reply.text + notes if reply.text else notes.lstrip(), usage, files))
        if more := out.ending(reply.text) + notes:
            await send(out.chunk(content=more))
        await send({**out.chunk("stop"), "files": files})
        if sent.stream_options and sent.stream_options.include_usage:
            await send(out.usage_chunk(usage))
        await send("[DONE]")
    return stream


def _sum(a: Usage, b: Usage) -> Usage:
    return Usage(a.input_tokens + b.input_tokens, a.output_tokens + b.output_tokens, a.cached_tokens + b.cached_tokens)
