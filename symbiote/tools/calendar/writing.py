"""The iCalendar text of a new or changed event. It runs in the worker."""

import re
from collections.abc import Mapping
from copy import deepcopy
from datetime import UTC, date, datetime, timedelta, tzinfo
from typing import Any

import recurring_ical_events
from icalendar import Calendar, Component, Event, vRecur

from symbiote.core.errors import Invalid
from symbiote.tools.calendar.times import DAY, is_day, moment, parse

TEXTS = {"title": "SUMMARY", "location": "LOCATION", "notes": "DESCRIPTION"}
HOUR = timedelta(hours=1)
Fields = Mapping[str, str]


def new(uid: str, fields: Fields, zone: tzinfo) -> str:
    event, calendar = Event(), Calendar()
    calendar.add("VERSION", "2.0")
    calendar.add("PRODID", "-//Symbiote//EN")
    calendar.add_component(event)
    event.add("UID", uid)
    _set(event, "DTSTAMP", datetime.now(UTC))
    _set_texts(event, fields)
    start, end = _times(fields, zone, None)
    _set_times(event, start, end)
    if rule := fields.get("repeat"):
        try:
            event.add("RRULE", _rule(rule, start, zone))
            recurring_ical_events.of(calendar)
        except (ValueError, KeyError, TypeError):
            raise Invalid("repeat should be a daily, weekly, monthly or yearly rule: FREQ=WEEKLY;BYDAY=TH.") from None
    return _text(calendar, start)


def removed(text: str, occurrence: str, zone: tzinfo) -> str | None:
    """Without that occurrence. None if nothing is left, as when no occurrence is named."""
    calendar, master = _open(text)
    if not occurrence:
        return None
    when = _as_written(occurrence, master)
    if override := _override(calendar, when, zone):
        calendar.subcomponents = [each for each in calendar.subcomponents if each is not override]
    if "RECURRENCE-ID" not in master:
        master.add("EXDATE", when, parameters={"VALUE": "DATE"} if is_day(when) else {})
        _touch(master)
    return _text(calendar, when) if calendar.events else None


def changed(text: str, occurrence: str, series: bool, fields: Fields, zone: tzinfo) -> str:
    calendar, master = _open(text)
    event = master
    if occurrence:
        when = _as_written(occurrence, master)
        if series:
            _change_series(calendar, master, when, fields, zone)
            return _text(calendar, master.start)
        event = _override(calendar, when, zone) or _detach(calendar, master, when)
    _set_texts(event, fields)
    if "start" in fields or "end" in fields:
        _set_times(event, *_times(fields, zone, (event.start, event.end)))
    _touch(event)
    return _text(calendar, event.start)


def _rule(text: str, start: date, zone: tzinfo) -> vRecur:
    text = text.strip().upper().removeprefix("RRULE:")
    rule = vRecur.from_ical(text)
    if not re.fullmatch(r"[A-Z0-9=;,+-]+", text) or rule["FREQ"][0] not in ("DAILY", "WEEKLY", "MONTHLY", "YEARLY"):
        raise ValueError(text)
    if "UNTIL" in rule:  # It must be of the same kind as the start.
        until = rule["UNTIL"][0]
        last = moment(until + DAY, zone) - timedelta(seconds=1) if is_day(until) else moment(until, zone)
        rule["UNTIL"] = [last.date() if is_day(start) else last.astimezone(UTC)]
    return vRecur(rule)


def _open(text: str) -> tuple[Calendar, Event]:
    calendar = Calendar.from_ical(text)
    for event in calendar.events:
        if any(str(each).lower() != str(event.get("ORGANIZER")).lower() for each in _all(event, "ATTENDEE")):
            raise Invalid("The event has attendees, to whom the server would send mail. Use a calendar app for it.")
        if "RECURRENCE-ID" in event and "RANGE" in event.get("RECURRENCE-ID").params:
            raise Invalid("The series was changed from one date onwards. Use a calendar app for it.")
    return calendar, min(calendar.events, key=lambda each: "RECURRENCE-ID" in each)


def _as_written(occurrence: str, master: Event) -> date:
    """In the form of the series' start, by which other programs match it."""
    if is_day(master.start):
        return date.fromisoformat(occurrence[:10])
    when, own_zone = datetime.fromisoformat(occurrence), master.get("DTSTART").dt.tzinfo
    return moment(when, own_zone) if own_zone else when.replace(tzinfo=None)


def _override(calendar: Calendar, when: date, zone: tzinfo) -> Event | None:
    overrides = (each for each in calendar.events if "RECURRENCE-ID" in each)
    return next((each for each in overrides if moment(each.get("RECURRENCE-ID").dt, zone) == moment(when, zone)), None)


def _detach(calendar: Calendar, master: Event, when: date) -> Event:
    event = deepcopy(master)
    for name in "RRULE", "RDATE", "EXDATE", "EXRULE":
        event.pop(name, None)
    event.add("RECURRENCE-ID", when)
    _set_times(event, when, when + (master.end - master.start))
    calendar.add_component(event)
    return event


def _change_series(calendar: Calendar, master: Event, when: date, fields: Fields, zone: tzinfo) -> None:
    """An occurrence keeps what was changed in it alone."""
    before = {key: master.get(name) for key, name in TEXTS.items()}
    for event in calendar.events:
        _set_texts(event, {key: fields[key] for key in TEXTS if key in fields and event.get(TEXTS[key]) == before[key]})
        _touch(event)
    if "start" not in fields and "end" not in fields:
        return
    length = master.end - master.start
    start, end = _times(fields, zone, (when, when + length))
    rules = _all(master, "RRULE")
    fixed_times = "RDATE" in master or any("BYHOUR" in rule or "BYMINUTE" in rule for rule in rules)
    if start.toordinal() != when.toordinal() or is_day(start) != is_day(when) or (fixed_times and start != when):
        raise Invalid("A series can move only within its day, and only if it follows a plain rule. Add a new one.")
    shift = start - when
    for event in calendar.events:
        original = event.get("RECURRENCE-ID", event.get("DTSTART")).dt
        if event.start == original and event.end - event.start == length:
            _set_times(event, event.start + shift, event.start + shift + (end - start))
        if "RECURRENCE-ID" in event:
            _set(event, "RECURRENCE-ID", original + shift)
    if shift:
        skipped = [each.dt for line in _all(master, "EXDATE") for each in line.dts]
        master.pop("EXDATE", None)
        for each in skipped:
            master.add("EXDATE", each if is_day(each) else each + shift)
        for rule in rules:
            if "UNTIL" in rule and not is_day(until := rule["UNTIL"][0]):
                rule["UNTIL"] = [_moved_until(until, master.get("DTSTART").dt, shift)]


def _moved_until(until: datetime, start: datetime, shift: timedelta) -> datetime:
    """The end of the last day that the series had. `start` has moved already."""
    local = moment(until, start.tzinfo) if start.tzinfo else until.replace(tzinfo=None)
    day = local.date() if local.time() >= (start - shift).time() else local.date() - DAY
    last = datetime.combine(day, start.timetz())
    return last.astimezone(UTC) if last.tzinfo else last


def _times(fields: Fields, zone: tzinfo, old: tuple[date, date] | None) -> tuple[date, date]:
    """The start and the exclusive end. An event that moves keeps its length and its zone."""
    start = parse(fields["start"], zone) if "start" in fields or not old else old[0]
    length = DAY if is_day(start) else HOUR
    if old and is_day(old[0]) == is_day(start):
        length = old[1] - old[0]
    end = parse(fields["end"], zone) if "end" in fields else start + length
    if is_day(start) != is_day(end):
        raise Invalid("The start and the end should both be dates, or both be times.")
    if is_day(end) and "end" in fields:
        end += DAY
    if moment(end, zone) < moment(start, zone) or (is_day(end) and end == start):
        raise Invalid("The end is before the start.")
    if old and isinstance(old[0], datetime) and not is_day(start):
        own_zone = old[0].tzinfo
        start, end = (moment(each, own_zone or zone).replace(tzinfo=own_zone) for each in (start, end))
    return start, end


def _set_times(event: Component, start: date, end: date) -> None:
    event.pop("DURATION", None)
    _set(event, "DTSTART", start)
    _set(event, "DTEND", end)


def _set_texts(event: Component, fields: Fields) -> None:
    for key in TEXTS.keys() & fields.keys():
        _set(event, TEXTS[key], re.sub(r"[\x00-\x08\x0b-\x1f\x7f]", "", fields[key]))


def _set(event: Component, name: str, value: object) -> None:
    event.pop(name, None)
    if value != "":
        event.add(name, value)


def _touch(event: Event) -> None:
    _set(event, "SEQUENCE", int(event.get("SEQUENCE", 0)) + 1)
    for name in "DTSTAMP", "LAST-MODIFIED":
        _set(event, name, datetime.now(UTC))


def _all(event: Component, name: str) -> list[Any]:
    value = event.get(name, [])
    return value if isinstance(value, list) else [value]


def _text(calendar: Calendar, since: date) -> str:
    calendar.add_missing_timezones(date(since.year - 1, 1, 1), date(since.year + 20, 1, 1))
    return str(calendar.to_ical().decode())
