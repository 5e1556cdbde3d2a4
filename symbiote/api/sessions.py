"""Reading sessions: the list, what was said, and the events."""

import asyncio
from itertools import islice

from aiohttp import web

from symbiote.agent import views
from symbiote.agent.agent import Agent
from symbiote.api.wire import EventStream, answer, caller, use, whole_number
from symbiote.core import events as ev
from symbiote.core.errors import NotFound
from symbiote.core.inbound import check_session_id
from symbiote.journal.file import Journal
from symbiote.journal.shelf import opening

routes = web.RouteTableDef()


def visible_journal(request: web.Request) -> Journal:
    """The journal of the session in the path, without loading the session."""
    session_id, person = check_session_id(request.match_info["id"]), caller(request)
    journal = use(request, Agent).shelf.journal(session_id)
    first = opening(journal)
    if not first or not (person.is_owner or first.audience == person.audience):
        raise NotFound(f"There is no session {session_id}.")
    return journal


@routes.get("/api/v1/sessions")
async def sessions(request: web.Request) -> web.Response:
    """List the caller's sessions, the most recent first."""
    return answer({"sessions": await asyncio.to_thread(views.listings, use(request, Agent).shelf, caller(request))})


@routes.get("/api/v1/sessions/{id}/messages")
async def messages(request: web.Request) -> web.Response:
    """What people saw, oldest first; with `limit`, only the last so many. `seq` is where the events go on."""
    journal = visible_journal(request)
    limit = whole_number(request.query["limit"], "limit", 1) if "limit" in request.query else None
    seq = next(journal.backwards()).seq
    return answer({"messages": list(islice(views.said(journal), limit))[::-1], "seq": seq})


@routes.get("/api/v1/sessions/{id}/events")
async def events(request: web.Request) -> web.StreamResponse:
    """Follow a session: the journal after `after` or Last-Event-ID, if given, and then all that happens."""
    session, person = use(request, Agent).session(request.match_info["id"]), caller(request)
    if not session.visible_to(person):
        raise NotFound(f"There is no session {session.id}.")
    resume = request.headers.get("Last-Event-ID") or request.query.get("after")
    after = session.journal.seq if resume is None else whole_number(resume, "after")
    stream = EventStream()
    with session.watch() as feed:
        past: list[ev.Live] = [*session.journal.since(after), ev.Reset()]
        if session.draft:
            past.append(ev.Delta(session.draft))
        async with stream.open(request):
            for item in past:
                await _send(stream, item)
            async for item in feed:
                if not session.visible_to(person):  # It was empty, and somebody else began it.
                    break
                await _send(stream, item)
    return stream.response


async def _send(stream: EventStream, item: ev.Live) -> None:
    if isinstance(item, ev.Event):
        await stream.send(item.name, item, item.seq)
    else:
        await stream.send("delta" if isinstance(item, ev.Delta) else "reset", item)
