"""Heartbeat rules: the ready-made ones, and when a rule fires."""

import random
from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from symbiote.core.task_templates import BRIEF, BRIEFING
from symbiote.schedule.local import day_name, read_days, read_time, to_timestamp, wall_time
from symbiote.schedule.rows import Rule

WEEKDAYS = read_days(("weekdays",))
TEMPLATES = {
    rule.key: rule
    for rule in (
        Rule(
            "work-hours",
            "Work hours",
            days=WEEKDAYS,
            start="09:00",
            end="17:00",
            every_minutes=30,
            prompt="Look for work that cannot wait: a deadline or a promise for today in your memory and, if you have "
            "tools for them, a meeting within the hour or an urgent unread email.",
            with_checklist=True,
        ),
        Rule(
            "weekend",
            "Weekend",
            days=("sat", "sun"),
            start="10:00",
            end="20:00",
            every_minutes=240,
            prompt="Search your memory for what your owner planned for this weekend, and mention what is still ahead. "
            "Leave work aside.",
            with_checklist=True,
        ),
        Rule(
            "morning",
            "Once each morning",
            start="07:30",
            end="08:30",
            every_minutes=720,
            prompt="Search your memory for what falls on today or tomorrow, such as a birthday, a deadline or a trip, "
            "and mention it.",
            with_checklist=True,
        ),
        Rule(BRIEFING, "Morning briefing", start="07:30", end="08:30", every_minutes=720, prompt=BRIEF, briefing=True),
        Rule(
            "check-in",
            "A check-in now and then",
            start="12:00",
            end="18:00",
            every_minutes=720,
            probability=0.3,
            prompt="Search your memory for something that your owner meant to do or was waiting for. "
            "If there is one, ask about it in a sentence.",
        ),
        Rule(
            "reflection",
            "Evening look back",
            start="21:00",
            end="22:30",
            every_minutes=720,
            room="reflection",
            looks_back=True,
            prompt="Look back on the day. Write a few lines: what happened, what you learned, and what is still open.",
        ),
    )
}


def checked_rule(rule: Rule) -> Rule:
    start, end = read_time(rule.start, "start"), read_time(rule.end.replace("24:00", "00:00"), "end")
    return replace(rule, days=read_days(rule.days), start=f"{start:%H:%M}", end=f"{end:%H:%M}")


def window(rule: Rule, at: float, zone: ZoneInfo) -> tuple[float, float]:
    """The one that is open then, or else the next. One that passes midnight belongs to the day that it starts on."""
    start, end, day = read_time(rule.start, "start"), read_time(rule.end, "end"), wall_time(at, zone).date()
    opens = datetime.combine(day - timedelta(1), start)
    while True:
        closes = datetime.combine(opens.date() + timedelta(end <= start), end)
        if day_name(opens) in rule.days and to_timestamp(closes, zone) > max(at, to_timestamp(opens, zone)):
            return to_timestamp(opens, zone), to_timestamp(closes, zone)
        opens += timedelta(1)


def next_beat(rule: Rule, now: float, zone: ZoneInfo, chance: random.Random | None, first: bool) -> float:
    """With `chance`, at 50 to 100% of the interval. A new rule with a long interval does not miss its first window."""
    seconds = rule.every_minutes * 60
    due = now + seconds * (chance.uniform(0.5, 1) if chance else 1)
    opens, closes = window(rule, now if first and chance else due, zone)
    if opens <= due < closes:
        return due
    opens = max(opens, now)
    return opens + (chance.uniform(0, min(closes - opens, seconds) / 2) if chance else 0)
