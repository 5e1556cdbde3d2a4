"""Spend over several days, by day, model, session and cause."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import chain

from symbiote.core.events import Event
from symbiote.usage.book import NEARBY_DAYS, Book
from symbiote.usage.records import Totals, billed


def _sums() -> dict[str, Totals]:
    return defaultdict(Totals)


@dataclass(kw_only=True)
class DayTotals(Totals):
    day: str
    models: dict[str, Totals] = field(default_factory=_sums)


@dataclass
class Report:
    today: Totals
    cap: float
    blocked: list[str]
    """Why paid requests do not go out now, if so."""
    days: list[DayTotals] = field(default_factory=list)
    """Oldest first, with the days on which nothing was spent."""
    models: dict[str, Totals] = field(default_factory=_sums)
    sessions: dict[str, Totals] = field(default_factory=_sums)
    causes: dict[str, Totals] = field(default_factory=_sums)
    unpriced: list[str] = field(default_factory=list)
    """The models whose latest request had no known price."""


def fill(report: Report, book: Book, last: date, days: int, unwritten: Sequence[Event]) -> Report:
    """Add the sums of so many days. It only reads files, so it may run in a thread."""
    dates = [last - timedelta(back) for back in reversed(range(days))]
    by_date = {each: DayTotals(day=str(each)) for each in dates}
    journals = (book.journal(dates[0] + timedelta(n)) for n in range(-NEARBY_DAYS, days + NEARBY_DAYS))
    stored = chain.from_iterable(journal.forwards() for journal in journals)
    unpriced: dict[str, bool] = {}
    for spent in billed(chain(stored, unwritten)):
        if day := by_date.get(min(book.date_at(spent.at), last)):
            groups = report.models[spent.model], report.sessions[spent.session], report.causes[spent.cause]
            for totals in day, day.models[spent.model], *groups:
                totals.add(spent)
            unpriced[spent.model] = spent.unpriced
    report.unpriced = [model for model, flagged in unpriced.items() if flagged]
    report.days = list(by_date.values())
    return report
