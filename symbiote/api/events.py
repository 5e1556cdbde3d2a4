"""A session's events: a page of the past, and the live stream."""

import asyncio
import time
from collections.abc import Iterator
from dataclasses import replace

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from symbiote.agent.runtime.agent import Agent
from symbiote.agent.session.silence import spoken
from symbiote.agent.session.store import opening
from symbiote.agent.session.views import Listing
from symbiote.agent.session.watchers import Feed
from symbiote.agent.turn.compactor import Compactor
from symbiote.api.parsing import Query, Whole
from symbiote.api.routing import Routes
from symbiote.api.sessions import listing, may_see, visible_journal
from symbiote.api.wire import Events, EventStream, caller, camel_fields, use
from symbiote.config.section import validate
from symbiote.core import events as ev
from symbiote.core.asides import is_filler
from symbiote.core.people import Person
from symbiote.core.session_id import check_session_id
from symbiote.storage.interface import Log
from symbiote.storage.system import Rating, Rewritten, System

routes = Routes(who="agent token")
PING_SECONDS = 20
FRAME_SECONDS, FRAME_CHARACTERS = 0.07, 40_000
"""A draft is sent whole, so a long one is sent less often: about so many characters a second."""


class TimelineQuery(Query):
    limit: int = Field(default=30, ge=1, le=500)
    before: Whole | None = None


class EventsQuery(Query):
    after: Whole | None = None
    html: bool = False
    revision: float | None = Field(default=None, description="The timeline's. If it is old, history.erased is sent.")


class Timeline(TypedDict):
    session: Listing | None
    events: list[dict[str, object]]
    more: bool
    contextLimit: int
    revision: float
    helpful: dict[str, bool]


@routes.get("/api/v1/sessions/{id}/timeline")
async def timeline(request: web.Request, query: TimelineQuery) -> Timeline:
    """The events of the last `limit` messages or so before the event `before`, in whole turns, with answers as HTML."""
    journal = _readable_journal(request)
    person = caller(request)
    revision, ratings = _revision(request), use(request, System).rows(Rating)
    page, more = await asyncio.to_thread(lambda: _page(journal.backwards(), query.before, query.limit))
    shown = await asyncio.to_thread(lambda: [{"type": each.name, **_with_html(_for(person, each))} for each in page])
    session = use(request, Agent).loaded.get(request.match_info["id"])
    recalled = [each.id for event in page if isinstance(event, ev.ContextAttached) for each in event.recalled]
    return {
        "session": listing(request, journal),
        "events": shown,
        "more": more,
        "contextLimit": await use(request, Compactor).limit(session),
        "revision": revision,
        "helpful": {each: ratings[each].helpful for each in recalled if each in ratings},
    }


@routes.get("/api/v1/sessions/{id}/events", long_lived=True)
async def events(request: web.Request, query: EventsQuery) -> Events:
    """Follow a session: the journal after `after` or Last-Event-ID, if given, and then all that happens."""
    agent, session_id = use(request, Agent), check_session_id(request.match_info["id"])
    journal = _readable_journal(request)
    first = opening(journal)
    last_seen = request.headers.get("Last-Event-ID")
    after = validate(EventsQuery, {"after": last_seen}).after if last_seen else query.after
    stream = _Stream(caller(request), query.html)
    with agent.watchers.watch(session_id) as feed:
        past: list[ev.Live] = [*(() if after is None else journal.since(after)), ev.Reset()]
        if query.revision not in (None, _revision(request)):
            past.insert(0, ev.Erased())
        if (session := agent.loaded.get(session_id)) and session.draft:
            past.append(ev.Delta(session.draft))
        async with stream.open(request):
            for each in past:
                await stream.show(each)
            while item := await stream.wait(feed):
                first = first or opening(agent.sessions.journal(session_id))
                if first and not may_see(request, first):  # It was empty, and somebody else began it.
                    break
                await stream.show(item)
    return stream.response


class _Stream(EventStream):
    """With `html`, the answer so far is sent whole and rendered, as `draft`, in place of `delta` and `reset`."""

    def __init__(self, reader: Person, html: bool) -> None:
        super().__init__()
        self._reader, self._html, self._draft = reader, html, ""
        self._stale, self._next_frame = False, 0.0

    async def show(self, item: ev.Live) -> None:
        if isinstance(item, ev.Erased):
            await self.send("history.erased", {})
        if isinstance(item, ev.Event):
            item = _for(self._reader, item)
            if isinstance(item, ev.TurnEnded) or (isinstance(item, ev.ModelReplied) and item.message.calls):
                self._draft, self._stale = "", False
            rendered = self._html and isinstance(item, ev.ReplyQueued | ev.Sent | ev.ModelReplied)
            await self.send(item.name, await asyncio.to_thread(_with_html, item) if rendered else item, item.seq)
        elif self._html:
            self._draft, self._stale = self._draft + item.text if isinstance(item, ev.Delta) else "", True
        else:
            await self.send("delta" if isinstance(item, ev.Delta) else "reset", item)

    async def wait(self, feed: Feed) -> ev.Live | None:
        while True:
            try:
                async with asyncio.timeout(self._next_frame - time.monotonic() if self._stale else PING_SECONDS):
                    return await anext(feed, None)
            except TimeoutError:
                await (self._send_draft() if self._stale else self._ping())

    async def _ping(self) -> None:
        """Keeps proxies from closing a quiet stream. A page cannot see a comment, so it gets an event."""
        await (self.send("ping", {}) if self._html else self.response.write(b": ping\n\n"))

    async def _send_draft(self) -> None:
        await self.send("draft", {"html": await asyncio.to_thread(_render, self._draft)})
        self._stale = False
        self._next_frame = time.monotonic() + max(FRAME_SECONDS, len(self._draft) / FRAME_CHARACTERS)


def _revision(request: web.Request) -> float:
    rewritten = use(request, System).rows(Rewritten).get(request.match_info["id"])
    return rewritten.at if rewritten else 0


def _readable_journal(request: web.Request) -> Log:
    """A session that has not begun is empty."""
    journal = use(request, Agent).sessions.journal(check_session_id(request.match_info["id"]))
    return visible_journal(request) if opening(journal) else journal


def _page(newest_first: Iterator[ev.Event], before: int | None, limit: int) -> tuple[list[ev.Event], bool]:
    """It begins where a message came with no turn running, and before which nothing is left unanswered."""
    page, inside, wanted = list[ev.Event](), False, set[str]()
    for event in newest_first:
        if before is not None and event.seq >= before:
            continue
        if limit <= 0 and not inside and not wanted and isinstance(page[-1], ev.Accepted):
            return page[::-1], True
        page.append(event)
        if isinstance(event, ev.Accepted):
            limit -= 1
            wanted.discard(event.message.id)
        elif isinstance(event, ev.TurnStarted):
            inside = False
            wanted.add(event.message_id)
        else:
            inside |= isinstance(event, ev.TurnEnded | ev.ContextAttached | ev.ModelReplied | ev.ToolStarted)
    return page[::-1], False


def _for(reader: Person, event: ev.Event) -> ev.Event:
    """A guest is not told which model answers, how it reasons, or what an agent keeps in its state."""
    if isinstance(event, ev.ModelReplied) and not reader.is_owner:
        return replace(event, model="", message=replace(event.message, reasoning=None), state=())
    return replace(event, state=()) if isinstance(event, ev.ToolFinished) and not reader.is_owner else event


def _with_html(event: ev.Event) -> dict[str, object]:
    fields = camel_fields(event)
    if isinstance(event, ev.ModelReplied):  # Only filler is shown here; its other words come with the reply.
        text = spoken(event.message.text) if event.message.calls and is_filler(event.message.text) else ""
        return fields | {"message": {"text": text, "calls": event.message.calls}, "html": _render(text)}
    if isinstance(event, ev.ReplyQueued):
        return fields | {"text": event.shown, "html": _render(event.shown), "partialHtml": _render(event.partial)}
    return fields | {"html": _render(event.text)} if isinstance(event, ev.Sent) else fields


def _render(markdown: str) -> str:
    from symbiote.api.markup import render

    return render(markdown)
