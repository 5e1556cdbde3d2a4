"""What was spent."""

import asyncio
from dataclasses import dataclass, replace

from aiohttp import web
from pydantic import Field

from symbiote.agent.runtime.agent import Agent
from symbiote.agent.session.store import opening
from symbiote.agent.session.views import iso
from symbiote.api.parsing import Query
from symbiote.api.routing import Routes
from symbiote.api.wire import use
from symbiote.core.text import shorten
from symbiote.storage.system import System, Title
from symbiote.usage.book import Item
from symbiote.usage.ledger import Ledger
from symbiote.usage.records import Totals
from symbiote.usage.report import Report
from symbiote.usage.wording import DEFAULT_DAYS, MOST_DAYS

routes = Routes()


class UsageQuery(Query):
    days: int = Field(default=DEFAULT_DAYS, ge=1, le=MOST_DAYS)


@dataclass(frozen=True)
class SpendItem:
    session: str
    title: str
    """Empty if the session is gone, or there was none."""
    for_guest: bool
    guest: str
    """Their name, unless it was in a group."""
    cause: str
    model: str
    totals: Totals


@dataclass(frozen=True)
class Today:
    ends: str
    usd: float
    cap: float
    guests_usd: float
    guests_cap: float
    blocked: list[str]
    items: list[SpendItem]


@routes.get("/api/v1/usage/today")
async def today(request: web.Request) -> Today:
    """What counts against today's cap, by whom and on what, and why requests are blocked, if they are."""
    ledger, sessions = use(request, Ledger), use(request, Agent).sessions
    titles, day = use(request, System).rows(Title), ledger.day()
    sums = [(item, replace(totals)) for item, totals in day.items.items()]

    def described(item: Item, totals: Totals) -> SpendItem:
        title = guest = ""
        if first := opening(sessions.journal(item.session)):
            row = titles.get(item.session)
            title = (row and row.text) or shorten(first.text, 60) or item.session
            if item.for_guest and not first.chat.shared:
                guest = first.sender.name or first.sender.id
        return SpendItem(item.session, title, item.for_guest, guest, item.cause, item.model, totals)

    items = await asyncio.to_thread(lambda: [described(*each) for each in sums])
    return Today(iso(day.ends), day.totals.usd, ledger.cap, day.guests.usd, ledger.guest_cap, ledger.blocked(), items)


@routes.get("/api/v1/usage")
async def usage(request: web.Request, query: UsageQuery) -> Report:
    """Tokens and dollars of today and of the last `days` days, by day, model, session and cause."""
    return await use(request, Ledger).report(query.days)
