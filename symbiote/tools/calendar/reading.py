"""The occurrences that iCalendar text holds in a range. It runs in the worker."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import UTC, datetime, time, tzinfo
from typing import Any

import recurring_ical_events
from icalendar import Calendar, Component

from symbiote.core.taint import inert
from symbiote.core.text import shorten
from symbiote.tools.calendar.times import MARGIN, is_day, moment, span
from symbiote.tools.calendar.watchdog import TooSlow, cpu_limit

SERIES_SECONDS = 2
MOST_OCCURRENCES = 400
SERIES = ("RRULE", "RDATE", "RECURRENCE-ID")


def occurrences(
    text: str, start: datetime, end: datetime, zone: tzinfo, notes: list[str], addresses: Collection[str] = ()
) -> Iterator[dict[str, Any]]:
    """What cannot be read is told in `notes`. Each event is parsed alone, so that a broken one spoils no other.

    `addresses` are the owner's. Google names a person's main calendar after theirs.
    """
    text = re.sub(r"\n[ \t]", "", re.sub(r"\r+\n?", "\n", text))
    if not re.search(r"(?im)^END:VCALENDAR", text):
        notes.append("The file is cut short, so events may be missing.")
    for block in _blocks(text, "VTIMEZONE"):
        with suppress(Exception, TooSlow), cpu_limit(SERIES_SECONDS):  # An event in that zone gets a note.
            Component.from_ical(block)  # icalendar keeps the zone for the events that name it.
    default_zone = re.search(r"(?im)^X-WR-TIMEZONE[^:\n]*:([\w+-]+(?:/[\w+-]+)*)\s*$", text)
    own = {f"mailto:{each}".casefold() for each in (*addresses, *re.findall(r"(?im)^X-WR-CALNAME[^:\n]*:(\S+)", text))}
    for events in _series(text, start, end, notes):
        calendar = Calendar()
        calendar.subcomponents = events
        if default_zone:
            calendar["X-WR-TIMEZONE"] = default_zone[1]
        title = _line(events[0], "SUMMARY", 80)
        try:
            with cpu_limit(SERIES_SECONDS):
                found = [
                    _entry(each, zone, any(key in event for event in events for key in SERIES), own)
                    for each in recurring_ical_events.of(calendar).between(start - MARGIN, end + MARGIN)
                    if _line(each, "STATUS", 20).upper() != "CANCELLED"
                ]
        except TooSlow:
            notes.append(f'"{title}" is left out: its rule takes too long to work out.')
        except Exception:  # The libraries raise errors of many kinds for malformed values.
            notes.append(f'"{title}" is left out: its dates or its rule cannot be read.')
        else:
            first, last = start.timestamp(), end.timestamp()
            found = [each for each in found if each["start"] < last and (each["end"] > first or each["start"] >= first)]
            if len(found) > MOST_OCCURRENCES:
                notes.append(f'Only {MOST_OCCURRENCES} occurrences of "{title}" are listed.')
            yield from found[:MOST_OCCURRENCES]


def _blocks(text: str, name: str) -> Iterator[str]:
    for part in re.split(rf"(?im)^BEGIN:{name}[ \t]*$", text)[1:]:
        body, *closed = re.split(rf"(?im)^END:{name}[ \t]*$", part, maxsplit=1)
        yield f"BEGIN:{name}{body}" + (f"END:{name}\n" if closed else "")


def _series(text: str, start: datetime, end: datetime, notes: list[str]) -> list[list[Component]]:
    """The events by UID. Some feeds give unrelated events one UID, so those of no series stand alone."""
    by_uid: dict[str, list[Component]] = defaultdict(list)
    first, last = f"{start - MARGIN:%Y%m%d}", f"{end + MARGIN:%Y%m%d}"
    for number, block in enumerate(_blocks(text, "VEVENT")):
        # Parsing is slow, and most of a calendar is single events of other years.
        days = re.findall(r"(?im)^DT(?:START|END)\b.*:(\d{8})(?:T\d{6}Z?)?$", block)
        has_no_end = len(days) == 1 and not re.search(r"(?im)^(?:DTEND|DURATION)", block)
        elsewhere = (len(days) == 2 or has_no_end) and (max(days) < first or min(days) > last)
        if elsewhere and not re.search(rf"(?im)^(?:{'|'.join(SERIES)})", block):
            continue
        named = re.search(r"(?im)^SUMMARY[^:\n]*:(.*)", block)
        title = f'"{shorten(named[1], 80)}"' if named else "An event"
        if re.search(r"(?im)^RRULE.*FREQ=(?:SECONDLY|MINUTELY)", block):
            notes.append(f"{title} is left out: it repeats by the second or minute.")
            continue
        try:
            event = _event(block)
        except Exception:
            notes.append(f"{title} is left out: it is malformed.")
            continue
        begins = event.get("DTSTART")
        if "TZID" in begins.params and not is_day(begins.dt) and not begins.dt.tzinfo:
            notes.append(f"{title} names an unknown time zone, so its time is shown as written.")
        by_uid[str(event.get("UID", number))].append(event)
    groups = []
    for events in by_uid.values():
        is_series = any(key in event for event in events for key in SERIES)
        groups += [events] if is_series else [[event] for event in events]
    return groups


def _event(block: str) -> Component:
    event = Component.from_ical(block)
    if "DTSTART" not in event:  # A cancelled occurrence may have none.
        event["DTSTART"] = event["RECURRENCE-ID"]
    start, rule = event.get("DTSTART").dt, event.get("RRULE")
    # A last day is meant to be included, but the library would stop at its first second.
    if isinstance(rule, dict) and "UNTIL" in rule and is_day(until := rule["UNTIL"][0]) and not is_day(start):
        last = datetime.combine(until, time(23, 59, 59), start.tzinfo)
        rule["UNTIL"] = [last.astimezone(UTC) if last.tzinfo else last]
    return event


def _entry(event: Component, zone: tzinfo, repeats: bool, own: Collection[str]) -> dict[str, Any]:
    start, end = event.get("DTSTART").dt, event.get("DTEND").dt
    begins, ends = moment(start, zone), moment(end, zone)
    return {
        "uid": str(event.get("UID", "")),
        "occurrence": event.get("RECURRENCE-ID").dt.isoformat() if repeats else "",
        "start": begins.timestamp(),
        "end": ends.timestamp(),
        "all_day": is_day(start),
        "when": span(start, end) if is_day(start) and is_day(end) else span(begins, ends),
        "title": _line(event, "SUMMARY", 200) or "(no title)",
        "location": _line(event, "LOCATION", 200),
        "notes": _line(event, "DESCRIPTION", 4000),
        "tentative": _line(event, "STATUS", 20).upper() == "TENTATIVE",
        "declined": _is_declined(event, own),
    }


def _is_declined(event: Component, own: Collection[str]) -> bool:
    attendees = event.get("ATTENDEE", [])
    return any(
        str(each).casefold() in own and str(each.params.get("PARTSTAT")).upper() == "DECLINED"
        for each in (attendees if isinstance(attendees, list) else [attendees])
    )


def _line(event: Component, name: str, limit: int) -> str:
    value = event.get(name, "")
    return shorten(inert(str(value[0] if isinstance(value, list) else value)), limit)
