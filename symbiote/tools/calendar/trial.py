"""Tries a calendar's settings, for `init` and `doctor`."""

from datetime import date

from symbiote.config.calendars import CalendarSettings
from symbiote.config.proxy import Proxies
from symbiote.tools.calendar.account import Account
from symbiote.tools.calendar.times import DAY


async def try_calendar(name: str, settings: CalendarSettings, proxies: Proxies) -> str:
    """Says what was found. Raises ToolError."""
    account = Account(name, settings, proxies)
    calendars = await account.calendars()
    await account.resources(calendars[0], date.today(), date.today() + DAY)
    if not calendars[0].url:
        return f"{name} is an ICS link, and can be read."
    return f"{name} answers over CalDAV, with: {', '.join(each.name for each in calendars)}."
