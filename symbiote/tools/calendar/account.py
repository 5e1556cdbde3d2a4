"""One entry of `calendars`: a link, or a CalDAV address with the calendars behind it."""

import asyncio
import re
import time
from dataclasses import dataclass
from datetime import date

from yarl import URL

from symbiote.config.calendars import CalendarSettings
from symbiote.config.proxy import Proxies
from symbiote.core.tools import ToolError
from symbiote.tools.calendar import caldav
from symbiote.tools.calendar.connection import Answer, Connection

DISCOVERY_SECONDS = 600
CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


@dataclass(frozen=True)
class Calendar:
    name: str
    account: "Account"
    url: URL | None
    """Its CalDAV collection. A link has none."""


class Account:
    def __init__(self, name: str, settings: CalendarSettings, proxies: Proxies) -> None:
        self.name, self.settings = name, settings
        self.server = Connection(settings, proxies)
        self._collections: dict[URL, str] = {}
        self._discover_at = 0.0
        self._download: Answer | None = None

    async def calendars(self) -> list[Calendar]:
        """Where there are several, each is called ENTRY/NAME."""
        if not (self.settings.is_link or self._download) and time.time() >= self._discover_at:
            self._collections = await caldav.discover(self.server)
            self._discover_at = time.time() + DISCOVERY_SECONDS if self._collections else 0
        if len(self._collections) < 2:
            return [Calendar(self.name, self, next(iter(self._collections), None))]
        found: dict[str, Calendar] = {}
        for url, title in sorted(self._collections.items()):
            name = f"{self.name}/{title}"
            if name in found:
                name += f" {len(found) + 1}"
            found[name] = Calendar(name, self, url)
        return list(found.values())

    async def resources(self, calendar: Calendar, start: date, end: date) -> list[caldav.Resource]:
        """At least those with an event between the two days. A link is one resource."""
        if calendar.url:
            return await caldav.query(self.server, calendar.url, start, end)
        known = self._download.headers if self._download else {}
        conditions = {asked: known[name] for name, asked in CONDITIONS.items() if name in known}
        answer = await self.server.request("GET", self.server.url, conditions)
        if answer.status == 304 and self._download:
            answer = self._download
        answer.require(200)
        text = await asyncio.to_thread(_text, answer)
        self._download = answer
        return [caldav.Resource(answer.url, "", text)]


def _text(answer: Answer) -> str:
    from w3lib.encoding import html_to_unicode

    unfolded = re.sub(rb"\r?\n[ \t]", b"", answer.body)  # Many programs fold a line in the middle of a character.
    _, text = html_to_unicode(f"text/calendar; charset={answer.charset or 'utf-8'}", unfolded)
    if not re.search(r"(?im)^\s?BEGIN:VCALENDAR", text):
        raise ToolError("The address gives no calendar. Use the ICS link or the CalDAV address, not a web page.")
    return text
