"""A session's events: a page of the past, and the live stream."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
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
from symbiote.api.camel import camel_fields
from symbiote.api.markup import MARKUP, Markup, as_written
from symbiote.api.parsing import Query, Whole
from symbiote.api.routing import Routes
from symbiote.api.sessions import listing, may_see, visible_journal
from symbiote.api.wire import Events, EventStream, Json, caller, use
from symbiote.config.section import validate
from symbiote.core import events as ev
from symbiote.core.asides import is_filler
from symbiote.core.people import Person
from symbiote.core.session_id import check_session_id
from symbiote.storage.interface import Log
from symbiote.storage.system import Rating, Rewritten, System

routes = Routes(who="agent token")
PING_SECONDS = 20
RENDER_SECONDS = 10
"""For one page. What is left after that is shown as it was written."""
EVENTS_AT_ONCE = 100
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
async def timeline(request: web.Request, query: TimelineQuery) -> Json[Timeline]:
    """The events of the last `limit` messages or so before the event `before`, in whole turns, with answers as HTML."""
    journal = _readable_journal(request)
    person = caller(request)
    revision, ratings = _revision(request), use(request, System).rows(Rating)
    page, more = await asyncio.to_thread(lambda: _page(journal.backwards(), query.before, query.limit))
    shown = await _shown(request.app[MARKUP], person, page)
    session = use(request, Agent).loaded.get(request.match_info["id"])
    recalled = [each.id for event in page if isinstance(event, ev.ContextAttached) for each in event.recalled]
    answer: Timeline = {
        "session": listing(request, journal),
        "events": shown,
        "more": more,
        "contextLimit": await use(request, Compactor).limit(session),
        "revision": revision,
        "helpful": {each: ratings[each].helpful for each in recalled if each in ratings},
    }
    return await asyncio.to_thread(Json, answer)


@routes.get("/api/v1/sessions/{id}/events", long_lived=True)
async def events(request: web.Request, query: EventsQuery) -> Events:
    """Follow a session: the journal after `after` or Last-Event-ID, if given, and then all that happens."""
    agent, session_id = use(request, Agent), check_session_id(request.match_info["id"])
    journal = _readable_journal(request)
    first = opening(journal)
    last_seen = request.headers.get("Last-Event-ID")
    after = validate(EventsQuery, {"after": last_seen}).after if last_seen else query.after
    stream = _Stream(caller(request), request.app[MARKUP], query.html)
    with agent.watchers.watch(session_id) as feed:
        erased = [] if query.revision in (None, _revision(request)) else [ev.Erased()]
        draft = [ev.Delta(session.draft)] if (session := agent.loaded.get(session_id)) and session.draft else []
        past: list[ev.Live] = [*erased, *await _past(journal, after), ev.Reset(), *draft]
        async with stream.open(request):
            for count, each in enumerate(past, 1):
                await stream.show(each)
                if count % EVENTS_AT_ONCE == 0:
                    await asyncio.sleep(0)  # Writing to a quick reader never waits.
            past.clear()
            while item := await stream.wait(feed):
                first = first or opening(agent.sessions.journal(session_id))
                if first and not may_see(request, first):  # It was empty, and somebody else began it.
                    break
                await stream.show(item)
    return stream.response


class _Stream(EventStream):
    """With `html`, the answer so far is sent whole and rendered, as `draft`, in place of `delta` and `reset`."""

    def __init__(self, reader: Person, markup: Markup, html: bool) -> None:
        super().__init__()
        self._reader, self._render, self._html, self._draft = reader, markup.render, html, ""
        self._stale, self._next_frame = False, 0.0

    async def show(self, item: ev.Live) -> None:
        if isinstance(item, ev.Erased):
            await self.send("history.erased", {})
        if isinstance(item, ev.Event):
            item = _for(self._reader, item)
            if isinstance(item, ev.TurnEnded) or (isinstance(item, ev.ModelReplied) and item.message.calls):
                self._draft, self._stale = "", False
            rendered = self._html and isinstance(item, ev.ReplyQueued | ev.Sent | ev.ModelReplied)
            await self.send(item.name, await _with_html(item, self._render) if rendered else item, item.seq)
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
        began = time.monotonic()
        await self.send("draft", {"html": await self._render(self._draft)})
        self._stale = False
        now = time.monotonic()  # A draft that is slow to render leaves the renderer free for half the time.
        self._next_frame = now + max(FRAME_SECONDS, len(self._draft) / FRAME_CHARACTERS, now - began)


async def _past(journal: Log, after: int | None) -> list[ev.Event]:
    """Up to this instant: what is appended while the thread reads comes through the feed."""
    if after is None or not (last := next(journal.backwards(), None)) or last.seq <= after:
        return []
    return [each for each in await asyncio.to_thread(journal.since, after) if each.seq <= last.seq]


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


async def _shown(markup: Markup, reader: Person, page: list[ev.Event]) -> list[dict[str, object]]:
    give_up = time.monotonic() + RENDER_SECONDS

    async def render(markdown: str) -> str:
        return await markup.render(markdown) if time.monotonic() < give_up else as_written(markdown)

    shown = []
    for count, event in enumerate(reversed(page), 1):  # The newest matter most.
        shown.append({"type": event.name, **await _with_html(_for(reader, event), render)})
        if count % EVENTS_AT_ONCE == 0:
            await asyncio.sleep(0)
    return shown[::-1]


async def _with_html(event: ev.Event, render: Callable[[str], Awaitable[str]]) -> dict[str, object]:
    fields = camel_fields(event)
    if isinstance(event, ev.ModelReplied):  # Only filler is shown here; its other words come with the reply.
        text = spoken(event.message.text) if event.message.calls and is_filler(event.message.text) else ""
        return fields | {"message": {"text": text, "calls": event.message.calls}, "html": await render(text)}
    if isinstance(event, ev.ReplyQueued):
        html, partial = await render(event.shown), await render(event.partial)
        return fields | {"text": event.shown, "html": html, "partialHtml": partial}
    return fields | {"html": await render(event.text)} if isinstance(event, ev.Sent) else fields
