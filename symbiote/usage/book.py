"""One journal for each of the owner's days, and the running sums of the present one."""

import logging
import time
from collections import defaultdict, deque
from collections.abc import Container, Iterator
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from itertools import islice
from typing import NamedTuple
from zoneinfo import ZoneInfo

from symbiote.config.load import Config
from symbiote.core.errors import StorageError
from symbiote.core.events import Event
from symbiote.storage import open_storage
from symbiote.storage.interface import Log, Storage
from symbiote.usage.records import Booked, Refused, Spent, Totals, Warned, billed

log = logging.getLogger(__name__)

SPEND = "spend"
NEARBY_DAYS = 2  # no two time zones are further apart
SEARCHED_DAYS = 30
SEARCHED_REQUESTS = 10  # The very latest may have held messages that the chat did not keep.


def journal_of(storage: Storage, day: date) -> Log:
    return storage.log(f"{SPEND}/{day}")


class Item(NamedTuple):
    session: str
    for_guest: bool
    cause: str
    model: str


@dataclass
class Needs:
    """The room that requests have asked of a limit."""

    latest: float = 0.0
    refused: float = 0.0


@dataclass
class Day:
    date: date
    starts: float
    ends: float
    totals: Totals = field(default_factory=Totals)
    guests: Totals = field(default_factory=Totals)
    sessions: defaultdict[str, Totals] = field(default_factory=lambda: defaultdict(Totals))
    items: defaultdict[Item, Totals] = field(default_factory=lambda: defaultdict(Totals))
    needs: Needs = field(default_factory=Needs)
    guests_needs: Needs = field(default_factory=Needs)
    warned: set[tuple[int, float]] = field(default_factory=set)

    def add(self, spent: Spent) -> None:
        self.totals.add(spent)
        self.sessions[spent.session].add(spent)
        self.items[Item(spent.session, spent.for_guest, spent.cause, spent.model)].add(spent)
        if spent.for_guest:
            self.guests.add(spent)

    def note_need(self, event: Event) -> None:
        if isinstance(event, Refused):
            (self.guests_needs if event.for_guest else self.needs).refused = event.usd
        elif isinstance(event, Spent) and event.provisional:
            self.needs.latest = event.usd
            if event.for_guest:
                self.guests_needs.latest = event.usd


class Book:
    def __init__(self, config: Config, in_flight: Container[str] = ()) -> None:
        """`in_flight` holds the ids of the requests that this process will still settle."""
        self.unwritten: deque[Booked] = deque()
        """What the disk has not taken yet."""
        self._config, self._in_flight = config, in_flight
        self._storage = open_storage(config)
        self._day: Day | None = None
        self._open: Log | None = None

    @property
    def zone(self) -> ZoneInfo:
        return self._config.settings.zone

    def today(self) -> Day:
        now = time.time()
        if not (self._day and self._day.starts <= now < self._day.ends):
            try:
                self._day = self._read_day(now)
            except OSError as error:
                raise StorageError(f"Symbiote cannot read its record of spend: {error}") from error
        return self._day

    def journal(self, day: date) -> Log:
        return journal_of(self._storage, day)

    def write(self, event: Booked) -> Log:
        """Store the event after all that are still owed to the disk, or raise StorageError."""
        journal = self._flush()
        journal.append(event)
        return journal

    def keep(self, event: Booked) -> None:
        """Store the event now if the disk takes it, and otherwise with the next one."""
        self.unwritten.append(event)
        try:
            self._flush()
        except StorageError as error:
            if len(self.unwritten) == 1:
                log.warning("Spend is counted in memory for now. %s", error)

    def last_counted(self, model: str, session: str) -> dict[str, int]:
        """A model's latest counts of a chat, by mark. It only reads, so it may run in a thread."""
        journals = self._storage.logs(SPEND)[::-1][:SEARCHED_DAYS]
        events = (event for journal in journals for event in journal.backwards())
        counted = (each for each in events if isinstance(each, Spent) and each.messages)
        ours = (each for each in counted if (each.model, each.session) == (model, session))
        return {each.messages: each.usage.input_tokens for each in islice(ours, SEARCHED_REQUESTS)}

    def midnight(self, day: date) -> float:
        return datetime(day.year, day.month, day.day, tzinfo=self.zone).timestamp()

    def date_at(self, moment: float) -> date:
        return datetime.fromtimestamp(moment, self.zone).date()

    def _flush(self) -> Log:
        day = self.today().date
        if not self._open or self._open.name != f"{SPEND}/{day}":
            self._open = self.journal(day)
        while self.unwritten:
            self._open.append(self.unwritten[0])
            self.unwritten.popleft()
        return self._open

    def _read_day(self, now: float) -> Day:
        today = self.date_at(now)
        day = Day(today, self.midnight(today), self.midnight(today + timedelta(1)))

        def counts(event: Event) -> bool:
            return isinstance(event, Booked) and (event.at >= day.starts or event.until > now)

        def stored() -> Iterator[Event]:
            # Another date's journal matters after midnight in mid-request, or a change of zone or clock.
            for offset in range(-NEARBY_DAYS, NEARBY_DAYS + 1):
                journal = self.journal(today + timedelta(offset))
                newest = next(journal.backwards(), None)
                if newest and (offset >= 0 or counts(newest)):
                    yield from journal.forwards()
            yield from self.unwritten

        def current() -> Iterator[Event]:
            for event in filter(counts, stored()):
                if isinstance(event, Warned):
                    day.warned.add((event.percent, event.cap))
                day.note_need(event)
                yield event

        for spent in billed(current()):
            if spent.id not in self._in_flight:
                day.add(spent)
                if spent.at < day.starts:
                    day.ends = min(day.ends, spent.until)
        return day
