"""All of the owner's calendars as one."""

import asyncio
import json
from asyncio.subprocess import PIPE
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any

from symbiote.config.proxy import Proxies
from symbiote.config.settings import Settings
from symbiote.core.text import shorten
from symbiote.core.tools import ToolError
from symbiote.security.children import child_process, python_module
from symbiote.tools.calendar import caldav
from symbiote.tools.calendar.account import Account, Calendar
from symbiote.tools.calendar.times import DAY, MARGIN, is_day, moment

SECONDS = 45
MOST_WORKERS = 2


@dataclass(frozen=True)
class Occurrence:
    calendar: Calendar
    resource: caldav.Resource
    uid: str
    occurrence: str
    """Its RECURRENCE-ID, if it is one of a series."""
    start: float
    end: float
    all_day: bool
    when: str
    title: str
    location: str
    notes: str
    tentative: bool
    declined: bool


@dataclass
class Listing:
    events: list[Occurrence] = field(default_factory=list)
    read: list[Calendar] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    """The calendars that could not be read."""
    notes: list[str] = field(default_factory=list)
    """The events that could not be read."""


class Calendars:
    def __init__(self, settings: Settings, proxies: Proxies) -> None:
        self.settings = settings
        self._accounts = [Account(name, entry, proxies) for name, entry in settings.calendars.items()]
        self._workers = asyncio.Semaphore(MOST_WORKERS)

    def accounts(self, name: str | None) -> list[Account]:
        """Those in which a calendar of this name may be."""
        entry = name and name.partition("/")[0].casefold()
        found = [each for each in self._accounts if not entry or each.name.casefold() == entry]
        if not found:
            raise ToolError(f"There is no such calendar. There are: {', '.join(self.settings.calendars)}.")
        return found

    async def between(self, start: datetime, end: datetime, name: str | None = None) -> Listing:
        listing = Listing()
        await asyncio.gather(*(self._list(each, name, start, end, listing) for each in self.accounts(name)))
        listing.events.sort(key=lambda each: (each.start, not each.all_day, each.title, each.calendar.name))
        return listing

    async def add(self, name: str | None, uid: str, fields: Mapping[str, str]) -> None:
        found = [each for account in self.accounts(name) for each in await _calendars(account, name)]
        if len(writable := [each for each in found if each.url]) > 1:
            raise ToolError(f"Say which calendar: {', '.join(each.name for each in writable)}.")
        calendar = (writable or found)[0]
        if not calendar.url:
            raise _read_only(calendar)
        answer = await self._work(job="add", uid=uid, fields=fields)
        await caldav.create(calendar.account.server, calendar.url, uid, answer["text"])

    async def find(self, title: str, start: date, name: str | None, uid: str | None) -> Occurrence:
        """The one event that can be changed and has this title and start. A date stands for any start on that day."""
        begins = moment(start, self.settings.zone)
        listing = await self.between(begins, begins + DAY, name)
        first = begins.timestamp()
        found = [
            each
            for each in listing.events
            if each.title.casefold() == shorten(title, 200).casefold()
            and (each.start >= first if is_day(start) else 0 <= each.start - first < 60)
            and uid in (None, each.uid)
        ]
        writable = [each for each in found if each.calendar.url]
        if not found:
            advice = "No event has that title and start. Give both as calendar_events lists them now."
            raise ToolError(" ".join([advice, *listing.failures]))
        if not writable:
            raise _read_only(found[0].calendar)
        if len(writable) > 1:
            choices = "; ".join(f"{each.when}, calendar {each.calendar.name}, uid {each.uid}" for each in writable)
            raise ToolError(f"Several events match. Give the time, calendar or uid of one: {shorten(choices, 2000)}")
        return writable[0]

    async def change(self, event: Occurrence, series: bool, fields: Mapping[str, str]) -> None:
        await self._rewrite(event, job="change", occurrence=event.occurrence, series=series, fields=fields)

    async def remove(self, event: Occurrence, series: bool) -> None:
        await self._rewrite(event, job="remove", occurrence="" if series else event.occurrence)

    async def _rewrite(self, event: Occurrence, **request: object) -> None:
        answer = await self._work(text=event.resource.text, **request)
        await caldav.replace(event.calendar.account.server, event.resource, answer["text"])

    async def _list(self, account: Account, name: str | None, start: datetime, end: datetime, into: Listing) -> None:
        try:
            calendars = await _calendars(account, name)
        except ToolError as error:
            into.failures.append(f"The calendar {account.name} could not be read. {error}")
        else:
            await asyncio.gather(*(self._read(each, start, end, into) for each in calendars))

    async def _read(self, calendar: Calendar, start: datetime, end: datetime, into: Listing) -> None:
        try:
            if resources := await calendar.account.resources(calendar, start - MARGIN, end + MARGIN):
                texts = [each.text for each in resources]
                mail = self.settings.mail
                addresses = list(filter(None, [calendar.account.settings.user, mail and mail.address]))
                answer = await self._work(
                    job="list", texts=texts, addresses=addresses, start=start.timestamp(), end=end.timestamp()
                )
                for resource, found in zip(resources, answer["found"], strict=True):
                    into.events += [Occurrence(calendar, resource, **each) for each in found]
                into.notes += [f"In {calendar.name}: {note}" for note in answer["notes"]]
        except ToolError as error:
            into.failures.append(f"The calendar {calendar.name} could not be read. {error}")
        else:
            into.read.append(calendar)

    async def _work(self, **request: object) -> Any:
        data = await asyncio.to_thread(json.dumps, request | {"timezone": self.settings.timezone})
        command = python_module("symbiote.tools.calendar.worker")
        async with self._workers, child_process(command, stdin=PIPE, stdout=PIPE) as worker:
            try:
                output, _ = await asyncio.wait_for(worker.communicate(data.encode()), SECONDS)
            except TimeoutError:
                raise ToolError(f"Its events could not be worked out within {SECONDS} seconds.") from None
        if worker.returncode:
            raise ToolError("The calendar's data is damaged, or too complex.")
        answer = await asyncio.to_thread(json.loads, output)
        if "error" in answer:
            raise ToolError(answer["error"])
        return answer


async def _calendars(account: Account, name: str | None) -> list[Calendar]:
    calendars = await account.calendars()
    named = (name or account.name).casefold()
    found = [each for each in calendars if named in (each.name.casefold(), account.name.casefold())]
    if not found:
        raise ToolError(f"There is no such calendar. There are: {', '.join(each.name for each in calendars)}.")
    return found


def _read_only(calendar: Calendar) -> ToolError:
    return ToolError(f"The calendar {calendar.name} is an ICS link, which is read-only. Changes need a CalDAV address.")
