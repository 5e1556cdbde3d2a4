"""The calendar tools.

A change names its event by title and start, not by an id, so the owner is asked in words that the call is held to.
"""

import uuid
from typing import Annotated, Any

from pydantic import Field

from symbiote.core.text import shorten
from symbiote.core.tools import Reach, ToolContext, ToolError, ToolResult
from symbiote.tools.calendar.service import Calendars, Occurrence
from symbiote.tools.calendar.times import DAY, is_day, moment, parse
from symbiote.tools.define import tool

MOST_DAYS = 3660
MOST_EVENTS = 400
MOST_NOTES = 10
FEW_EVENTS = 5

Title = Annotated[str, Field(min_length=1, max_length=500)]
Series = Annotated[bool, "The whole series, not just this occurrence"]
Uid = Annotated[str | None, "Only if several events match"]


@tool(replay=True, effect="none", needs="calendar", reach=Reach(private=True, does="read your calendar"))
async def calendar_events(
    ctx: ToolContext,
    start: Annotated[str, "ISO date or time, in the owner's zone"],
    end: Annotated[str | None, "A date includes that day. By default, the day of start"] = None,
    calendar: str | None = None,
) -> ToolResult:
    """List the events, meetings and appointments in the owner's calendars."""
    calendars = ctx.use(Calendars)
    zone = calendars.settings.zone
    first = moment(parse(start, zone), zone)
    until = parse(end, zone) if end else first.date()
    if until == first:
        until = first.date()
    last = moment(until + DAY if is_day(until) else until, zone)
    if last <= first:
        raise ToolError("The end is before the start.")
    if (last - first).days > MOST_DAYS:
        raise ToolError("Ask for at most ten years at a time.")
    listing = await calendars.between(first, last, calendar)
    if not listing.read:
        raise ToolError("\n".join(listing.failures))
    events, names = listing.events, ", ".join(sorted(each.name for each in listing.read))
    lines = [f"Calendars: {names}. Times are in {zone}.", *listing.failures, *listing.notes[:MOST_NOTES]]
    if len(listing.notes) > MOST_NOTES:
        lines.append(f"{len(listing.notes) - MOST_NOTES} more events have such faults.")
    longest_notes = 4000 if len(events) <= FEW_EVENTS else 200
    lines += [_line(each, len(listing.read) > 1, longest_notes) for each in events[:MOST_EVENTS]] or ["No events."]
    if len(events) > MOST_EVENTS:
        lines.append(f"{len(events) - MOST_EVENTS} later events are left out. Ask for a shorter range.")
    return ToolResult("\n".join(lines))


def _line(event: Occurrence, with_calendar: bool, longest_notes: int) -> str:
    parts = [
        f"- {event.when}: {event.title}",
        "repeats" if event.occurrence else "",
        "declined by the user" if event.declined else "",
        "tentative" if event.tentative else "",
        f"calendar: {event.calendar.name}" if with_calendar else "",
        event.location and f"location: {event.location}",
        event.notes and f"notes: {shorten(event.notes, longest_notes)}",
    ]
    return " | ".join(filter(None, parts))


def _named(given: dict[str, Any]) -> str:
    event = f'"{shorten(given["title"], 200)}" ({shorten(given["start"], 40).replace("T", " ")})'
    return f"the whole series {event}" if given.get("series") else f"the event {event}"


def _adding(ctx: ToolContext, given: dict[str, Any]) -> Reach:
    """An added event destroys nothing, but it carries data to whoever else can read the calendar."""
    accounts = ctx.use(Calendars).accounts(given["calendar"])
    shared = ", ".join(each.name for each in accounts if not (each.settings.private or each.settings.is_link))
    steers = shared and f"the calendar {shared} by adding events"
    return Reach(does=f"add {_named(given)} to your calendar", steers=steers)


def _changing(_: ToolContext, given: dict[str, Any]) -> Reach:
    news = {name.removeprefix("new").lower(): value for name, value in given.items() if name.startswith("new")}
    how = ", ".join(f'{name} to "{shorten(value, 100)}"' for name, value in _fields(**news).items())
    return Reach(private=True, does=f"change {_named(given)} in your calendar: {how}", steers="your calendar")


def _removing(_: ToolContext, given: dict[str, Any]) -> Reach:
    return Reach(private=True, does=f"remove {_named(given)} from your calendar", steers="your calendar")


def _fields(**fields: str | None) -> dict[str, str]:
    """An empty location or note clears it. Any other empty value means that none was given."""
    return {name: text for name, text in fields.items() if text or (text == "" and name in ("location", "notes"))}


@tool(replay=True, needs="calendar", reach=_adding)
async def calendar_add(
    ctx: ToolContext,
    title: Title,
    start: Annotated[str, Field(min_length=1), "ISO time in the owner's zone, or a date for a whole day"],
    end: Annotated[str | None, "A time, or the last day. By default it lasts an hour or a day"] = None,
    location: str | None = None,
    notes: str | None = None,
    repeat: Annotated[str | None, "An RRULE, such as FREQ=WEEKLY;COUNT=10"] = None,
    calendar: str | None = None,
) -> ToolResult:
    """Add an event to the owner's calendar. Nobody is invited."""
    fields = _fields(title=title, start=start, end=end, location=location, notes=notes, repeat=repeat)
    # The same call after a crash has the same UID, and so makes no second event.
    uid = uuid.uuid5(uuid.NAMESPACE_OID, ascii([ctx.session_id, ctx.call_id, fields]))
    await ctx.use(Calendars).add(calendar, str(uid), fields)
    return ToolResult("Added the event.", untrusted=False)


@tool(needs="calendar", reach=_changing)
async def calendar_change(
    ctx: ToolContext,
    title: Title,
    start: str,
    newTitle: str | None = None,
    newStart: Annotated[str | None, "Without newEnd, the event keeps its length"] = None,
    newEnd: str | None = None,
    newLocation: str | None = None,
    newNotes: str | None = None,
    series: Series = False,
    calendar: str | None = None,
    uid: Uid = None,
) -> ToolResult:
    """Move or edit a calendar event, named by its present title and ISO start."""
    fields = _fields(title=newTitle, start=newStart, end=newEnd, location=newLocation, notes=newNotes)
    if not fields:
        raise ToolError("Give at least one new value.")
    calendars = ctx.use(Calendars)
    event = await calendars.find(title, parse(start, calendars.settings.zone), calendar, uid or None)
    await calendars.change(event, series, fields)
    return ToolResult(f"Changed {_extent(event, series)}.", untrusted=False)


@tool(needs="calendar", reach=_removing)
async def calendar_remove(
    ctx: ToolContext, title: Title, start: str, series: Series = False, calendar: str | None = None, uid: Uid = None
) -> ToolResult:
    """Delete or cancel a calendar event, named by its title and ISO start."""
    calendars = ctx.use(Calendars)
    event = await calendars.find(title, parse(start, calendars.settings.zone), calendar, uid or None)
    await calendars.remove(event, series)
    return ToolResult(f"Removed {_extent(event, series)}.", untrusted=False)


def _extent(event: Occurrence, series: bool) -> str:
    if not event.occurrence:
        return "the event"
    return "the whole series" if series else "this one occurrence of the series"
