"""Listing, reading, renaming, exporting and deleting sessions."""

import asyncio
import re
from dataclasses import replace
from itertools import islice
from typing import Annotated, Literal

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from symbiote.agent.erasure.delete import Deleter
from symbiote.agent.runtime.agent import Agent
from symbiote.agent.session import views
from symbiote.agent.session.search import search
from symbiote.agent.session.store import opening
from symbiote.api.parsing import Query
from symbiote.api.routing import Routes
from symbiote.api.wire import OK, ONLY_AGENT, Json, Ok, caller, use, within_token
from symbiote.config.section import Section
from symbiote.core.errors import Forbidden, NotFound
from symbiote.core.inbound import Inbound
from symbiote.core.session_id import check_session_id
from symbiote.storage.interface import Log
from symbiote.storage.system import System, Title

routes = Routes(who="agent token")


class Rename(Section):
    title: str = Field(max_length=100, description="Empty for the start of the first message.")


class SessionsQuery(Query):
    q: str = ""


class MessagesQuery(Query):
    limit: int | None = Field(default=None, ge=1, le=2**53)


class FormatQuery(Query):
    format: Literal["markdown", "json"] = "markdown"


class Sessions(TypedDict):
    sessions: list[views.Listing]


class Messages(TypedDict):
    messages: list[views.Said]
    seq: int


class Exported(TypedDict):
    session: views.Listing
    messages: list[views.Said]


def may_see(request: web.Request, first: Inbound) -> bool:
    return caller(request).may_read(first.audience) and within_token(request, first.agent)


def visible_journal(request: web.Request) -> Log:
    """The journal of the session in the path, without loading the session."""
    session_id = check_session_id(request.match_info["id"])
    journal = use(request, Agent).sessions.journal(session_id)
    first = opening(journal)
    if not first or not may_see(request, first):
        raise NotFound(f"There is no session {session_id}.")
    return journal


def listing(request: web.Request, journal: Log) -> views.Listing | None:
    found = views.listing(use(request, Agent).sessions, journal)
    return found and _titled(request, found)


@routes.get("/api/v1/sessions")
async def sessions(request: web.Request, query: SessionsQuery) -> Sessions:
    """List the caller's sessions, the most recent first; with `q`, those whose id, title or messages hold its words."""
    sessions = use(request, Agent).sessions
    found = [_titled(request, each) for each in await asyncio.to_thread(views.listings, sessions, caller(request))]

    def in_reach(session: views.Listing) -> bool:
        first = opening(sessions.journal(session.id))
        return first is not None and may_see(request, first)

    if ONLY_AGENT in request:
        found = await asyncio.to_thread(list, filter(in_reach, found))
    if query.q:
        found = await asyncio.to_thread(search, sessions, found, query.q)
    return {"sessions": found}


@routes.get("/api/v1/sessions/{id}/messages")
async def messages(request: web.Request, query: MessagesQuery) -> Json[Messages]:
    """What people saw, oldest first; with `limit`, only the last so many. `seq` is where the events go on."""
    journal = visible_journal(request)
    seq = next(journal.backwards()).seq
    said = (each for each in views.said(journal) if each.seq <= seq)
    return await asyncio.to_thread(lambda: Json(Messages(messages=list(islice(said, query.limit))[::-1], seq=seq)))


@routes.put("/api/v1/sessions/{id}")
async def rename(request: web.Request, body: Rename) -> views.Listing:
    """Give a session a title."""
    journal, system = visible_journal(request), use(request, System)
    system.put(Title(request.match_info["id"], " ".join(body.title.split())))
    await system.sync()
    if found := listing(request, journal):
        return found
    raise NotFound("The session was deleted meanwhile.")


@routes.get("/api/v1/sessions/{id}/export")
async def export(request: web.Request, query: FormatQuery) -> Json[Exported] | Annotated[web.Response, "text/markdown"]:
    """The conversation as a file: `format` is markdown, or json."""
    journal, as_json = visible_journal(request), query.format == "json"
    about, said = listing(request, journal), (await asyncio.to_thread(list, views.said(journal)))[::-1]
    assert about
    name = f"{re.sub(r'[^A-Za-z0-9-]', '_', about.id)}.{'json' if as_json else 'md'}"
    response: web.Response
    if as_json:
        response = await asyncio.to_thread(Json, Exported(session=about, messages=said))
    else:
        response = web.Response(
            text=await asyncio.to_thread(views.as_markdown, about, said), content_type="text/markdown"
        )
    response.headers["Content-Disposition"] = f'attachment; filename="{name}"'
    return response


@routes.delete("/api/v1/sessions/{id}")
async def delete(request: web.Request) -> Ok:
    """End what runs in a session and delete it, with its sub-agents and the memories made from it."""
    first = opening(visible_journal(request))
    if first and first.lineage and not caller(request).is_owner:
        raise Forbidden("A sub-agent goes with the chat that started it.")
    await use(request, Deleter).delete(request.match_info["id"])
    return OK


def _titled(request: web.Request, found: views.Listing) -> views.Listing:
    row = use(request, System).rows(Title).get(found.id)
    return replace(found, title=row.text) if row and row.text else found
