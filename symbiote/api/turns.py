"""Following one message to its outcome, for a client that may lose its connection."""

import asyncio
from contextlib import aclosing, suppress

from aiohttp import web

from symbiote.agent.runtime.agent import Agent
from symbiote.agent.session.views import downloads
from symbiote.api.events import PING_SECONDS
from symbiote.api.parsing import Query
from symbiote.api.routing import Routes
from symbiote.api.sessions import visible_journal
from symbiote.api.wire import Events, EventStream, use
from symbiote.core import events as ev
from symbiote.core.errors import NotFound, Stopping
from symbiote.core.text import shorten

routes = Routes(who="agent token")


class TurnQuery(Query):
    message_id: str = ""


@routes.get("/api/v1/sessions/{id}/turn", long_lived=True)
async def turn(request: web.Request, query: TurnQuery) -> Events:
    """Follow the turn that answers `messageId`: its calls and text so far, then the rest, and last `done`."""
    visible_journal(request)
    agent, session_id, message_id = use(request, Agent), request.match_info["id"], query.message_id
    if message_id not in (await agent.load(session_id)).state.outcomes:
        raise NotFound(f'The session {session_id} has no message "{shorten(message_id, 200)}".')
    stream = EventStream()
    async with stream.open(request), aclosing(agent.follow(session_id, message_id)) as feed:
        pinging = asyncio.create_task(_ping(stream))
        try:
            with suppress(Stopping, NotFound):  # The stream ends without `done`, and the next request tells why.
                async for item in feed:
                    await _show(stream, session_id, item)
        finally:
            pinging.cancel()
    return stream.response


async def _show(stream: EventStream, session_id: str, item: ev.Live) -> None:
    match item:
        case ev.Delta(text=text) if text:
            await stream.send("delta", item)
        case ev.Reset():
            await stream.send("reset", item)
        case ev.ToolStarted():
            await stream.send(item.name, {"callId": item.call_id, "tool": item.tool, "arguments": item.arguments})
        case ev.ToolFinished():
            await stream.send(
                item.name, {"callId": item.call_id, "tool": item.tool, "text": item.text, "failed": item.failed}
            )
        case ev.ReplyQueued():
            await stream.send(
                "done", {"text": item.text, "outcome": item.outcome, "files": downloads(session_id, item)}
            )


async def _ping(stream: EventStream) -> None:
    with suppress(ConnectionError):
        while True:
            await asyncio.sleep(PING_SECONDS)
            await stream.response.write(b": ping\n\n")
