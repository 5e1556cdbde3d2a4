"""When a task runs next."""

import re
from calendar import monthrange
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import count
from zoneinfo import ZoneInfo

from symbiote.core.errors import Invalid
from symbiote.core.schedule import When
from symbiote.core.text import shorten
from symbiote.schedule.local import day_name, iso, read_days, read_moment, read_time, read_zone, to_timestamp, wall_time
from symbiote.schedule.phrases import spelled_out

KINDS = {
    "cron": "cron",
    "days": "days",
    "day_of_month": "dayOfMonth",
    "every_days": "everyDays",
    "every_minutes": "everyMinutes",
}
LONGEST_CRON = 500
BOUNDS = {"day_of_month": 31, "every_days": 3660, "every_minutes": 5_270_400}
SHORTHANDS = ("@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually")
HOW = "Say when: at, inMinutes, cron, everyMinutes, or time (daily; add days, dayOfMonth or everyDays for less often)."


def zone_of(when: When, default: ZoneInfo) -> ZoneInfo:
    return read_zone(when.timezone) if when.timezone else default


def repeats(when: When) -> bool:
    return bool(when.time or when.cron or when.every_minutes)


def checked(when: When, now: float, default: ZoneInfo) -> When:
    """In the form that is stored, with its start fixed. Raises Invalid unless it has a run to come."""
    zone = zone_of(when, default)
    when = spelled_out(when, now, zone)
    kinds = [name for key, name in KINDS.items() if getattr(when, key) is not None]
    for key, most in BOUNDS.items():
        if getattr(when, key) is not None and not 1 <= getattr(when, key) <= most:
            raise Invalid(f"{KINDS[key]} must be from 1 to {most:,}.")
    start, every = _start(when, now, zone), when.every_days or when.every_minutes
    given = kinds + ["at"] * (start is not None and not every)
    given += ["time"] * bool(when.time and (when.cron or when.every_minutes or "at" in given))
    if len(given) > 1:
        raise Invalid(f"{' and '.join(given)} do not go together. {HOW}")
    if not (given or when.time):
        raise Invalid(HOW)
    if start is not None and start <= now and not every:
        raise Invalid(f"at: {iso(start, zone)} is in the past. It is now {iso(now, zone)}.")
    time = f"{read_time(when.time, 'time'):%H:%M}" if when.time else None
    if when.every_days:
        written = datetime.fromisoformat(when.at.strip().upper()) if when.at else None  # The first day may skip it.
        time = time or f"{written if written and not written.tzinfo else wall_time(start or now, zone):%H:%M}"
        start = start or next_run(When(time=time), now, zone)
    elif when.every_minutes:
        start = start or int(now) + when.every_minutes * 60
    elif not (time or when.cron or start):
        raise Invalid(f"{kinds[0]} needs time, such as 09:00." if when.cron is None else "cron is empty.")
    at = datetime.fromtimestamp(start, zone).isoformat() if start else None
    days, cron = None if when.days is None else read_days(when.days), when.cron and check_cron(when.cron)
    when = replace(when, at=at, in_minutes=None, time=time, days=days, cron=cron)
    if next_run(when, now, default) is None:
        raise Invalid(f'cron: "{cron}" names a date that never comes.')
    return when


def check_cron(line: str) -> str:
    from croniter import croniter

    line = " ".join(line.split())
    if len(line) > LONGEST_CRON or not (len(line.split()) == 5 or line in SHORTHANDS):
        raise Invalid(f'cron: "{shorten(line, 60)}" should have five fields: minute, hour, day, month, weekday.')
    line = re.sub(r"(?i)\b0*(\w+)-0*\1\b(/\d+)?", r"\1", line)  # croniter takes 9-9 to mean every hour.
    try:
        if re.search(r"(?i)(^|[ ,])r\b", line):  # It would be drawn anew at each run.
            raise ValueError("R is not supported")
        croniter.expand(line, strict=True)
    except ValueError as error:
        cause = str(error).rpartition("acceptable")[2].strip(".,: ") or "a field cannot be read"
        raise Invalid(f'cron: "{shorten(line, 60)}" is not valid: {shorten(cause, 200)}.') from None
    return line


def changed(old: When, given: When) -> When:
    """A new kind of schedule takes the old one's place; the zone and the time of day stay unless they are given."""
    timezone = old.timezone if given.timezone is None else given.timezone or None
    if given.days is not None or given.day_of_month is not None or given.every_days is not None:
        return replace(given, time=given.time or (None if given.at else old.time), timezone=timezone)
    if replace(given, time=None, timezone=None) != When() or (given.time and not old.time):
        return replace(given, timezone=timezone)
    return replace(old, time=given.time or old.time, timezone=timezone)


def next_run(when: When, after: float, default: ZoneInfo) -> float | None:
    """The first run that is later than `after`, if there is one."""
    zone = zone_of(when, default)
    start = datetime.fromisoformat(when.at).timestamp() if when.at else after
    if when.every_minutes:
        step = when.every_minutes * 60
        return start + max(0, (after - start) // step + 1) * step
    if not repeats(when):
        return start if start > after else None
    walls = _cron_times(when.cron, wall_time(after, zone)) if when.cron else _daily_times(when, start, after, zone)
    return next((due for wall in walls if (due := to_timestamp(wall, zone)) > after), None)


def in_words(when: When) -> str:
    if when.cron or when.every_minutes:
        words = f"cron {when.cron}" if when.cron else f"every {when.every_minutes} min"
    elif not when.time:
        return "once"
    elif when.day_of_month:
        words = f"monthly on day {when.day_of_month} at {when.time}"
    elif when.every_days:
        words = f"every {when.every_days} days at {when.time}"
    else:
        words = f"{', '.join(when.days) if when.days and len(when.days) < 7 else 'daily'} at {when.time}"
    return f"{words} ({when.timezone})" if when.timezone else words


def _start(when: When, now: float, zone: ZoneInfo) -> float | None:
    if when.in_minutes is None:
        return None if when.at is None else read_moment(when.at, zone, "at")
    if when.at or not 0 < when.in_minutes <= BOUNDS["every_minutes"]:
        raise Invalid("inMinutes must be above 0, at most ten years, and given in place of at.")
    return now + max(1, when.in_minutes * 60)


def _cron_times(line: str, after: datetime) -> Iterator[datetime]:
    """croniter is given no zone, since with one it runs a repeated time twice."""
    from croniter import croniter

    return croniter(line, after, max_years_between_matches=50).all_next(datetime)


def _daily_times(when: When, start: float, after: float, zone: ZoneInfo) -> Iterator[datetime]:
    first, time = wall_time(start, zone).date(), read_time(when.time or "", "time")
    begin, step = max(first, wall_time(after, zone).date()), when.every_days or 1
    for days in count((first - begin).days % step, step):
        wall = datetime.combine(begin + timedelta(days), time)
        if when.day_of_month and wall.day != min(when.day_of_month, monthrange(wall.year, wall.month)[1]):
            continue
        if not when.days or day_name(wall) in when.days:
            yield wall
