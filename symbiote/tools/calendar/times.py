"""Dates and times as the model writes and reads them."""

from datetime import date, datetime, time, timedelta, tzinfo

from symbiote.core.errors import Invalid
from symbiote.core.text import shorten

DAY = timedelta(days=1)
MARGIN = 2 * DAY
"""Servers and libraries place whole days and floating times in a zone of their own choice."""
WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")


def parse(text: str, zone: tzinfo) -> date:
    """A whole day, or a datetime in the zone."""
    text = text.strip()
    try:
        when = date.fromisoformat(text) if len(text) <= 10 else moment(datetime.fromisoformat(text), zone)
    except (ValueError, OverflowError):
        raise Invalid(f'"{shorten(text, 40)}" is not a date or time such as 2027-04-01 or 2027-04-01T19:00.') from None
    if not 1900 <= when.year < 3000:
        raise Invalid(f"The year {when.year} is out of range.")
    return when


def is_day(when: date) -> bool:
    return not isinstance(when, datetime)


def moment(when: date, zone: tzinfo) -> datetime:
    """A day stands for its start, and a floating time is read in the zone."""
    if not isinstance(when, datetime):
        return datetime.combine(when, time(), zone)
    return when.astimezone(zone) if when.tzinfo else when.replace(tzinfo=zone)


def shown(when: date) -> str:
    day = f"{WEEKDAYS[when.weekday()]} {when:%Y-%m-%d}"
    return day if is_day(when) else f"{day} {when:%H:%M}"


def span(start: date, end: date) -> str:
    """`end` is exclusive, as in iCalendar. What is shown is the last day."""
    if is_day(start):
        return f"{shown(start)}, all day" if end - DAY <= start else f"{shown(start)} to {shown(end - DAY)}, all day"
    if start == end:
        return shown(start)
    return f"{shown(start)} to {f'{end:%H:%M}' if start.toordinal() == end.toordinal() else shown(end)}"
