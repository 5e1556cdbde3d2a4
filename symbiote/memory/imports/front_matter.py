"""The title and date in the block that opens a note. Its other fields stay part of the text."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date, datetime, time, tzinfo
from itertools import islice

from symbiote.core.memory import DateOrder
from symbiote.core.text import shorten
from symbiote.memory.imports.entries import Lines, Problem

LONGEST = 200
FIELD = re.compile(r"([\w -]{1,40}?)\s*[:=]\s*(.*)")
"""Front matter is typed by hand and is often not valid YAML or TOML, so it is read by the line."""
DATE_KEYS = ("date", "created", "createdat", "datecreated", "creationdate", "published", "updated", "modified")
DAY = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_./]?)(\d\d)\2(\d\d)(?!\d)")
NUMBERS = re.compile(r"(\d{1,4})([-./])(\d\d?)\2(\d{1,4})")
WRITTEN = re.compile(r"(\d\d? )?([A-Za-z]{3})[a-z]*\.? (\d\d? )?(\d{4})")


@dataclass
class FrontMatter:
    title: str = ""
    at: float | None = None
    taken: set[int] = field(default_factory=set)
    """The numbers of the lines that are not text."""
    problems: list[Problem] = field(default_factory=list)


def read(lines: Lines, zone: tzinfo, order: DateOrder | None) -> FrontMatter:
    head = [(item[0], item[1].rstrip()) for item in islice(lines, LONGEST) if not isinstance(item, Problem)]
    head = [(number, line) for number, line in head if line]
    if len(head) < 3 or head[0][1] not in ("---", "+++"):
        return FrontMatter()
    end = next((number for number, line in head[1:] if line in (head[0][1], "...")), 0)
    fields = {
        re.sub("[ _-]", "", match[1].lower()): (number, match[2].strip("\"'"))
        for number, line in head
        if number < end and (match := FIELD.fullmatch(line)) and line == line.lstrip()
    }
    if not fields:
        return FrontMatter()
    found = FrontMatter(taken={head[0][0], end})
    number, title = fields.get("title", (0, ""))
    if any(map(str.isalnum, title)):
        found.title = shorten(title, 200)
        found.taken.add(number)
    for number, value in (fields[key] for key in DATE_KEYS if key in fields and fields[key][1]):
        moments = set(_moments(value, zone, order))
        if len(moments) == 1:
            found.at, found.problems = moments.pop(), []
            found.taken.add(number)
            break
        cause = "may have the day or the month first; add --date-order, or" if moments else "is no date;"
        cure = "write it like 2024-03-01. The note was kept without it"
        found.problems.append(Problem(number, f'"{shorten(value, 40)}" {cause} {cure}'))
    return found


def day_in(text: str, zone: tzinfo) -> float | None:
    for year, _, month, day in reversed(DAY.findall(text)):
        with suppress(ValueError):
            return _noon(date(int(year), int(month), int(day)), zone)
    return None


def _moments(value: str, zone: tzinfo, order: DateOrder | None) -> Iterator[float]:
    """Each way in which it can be read."""
    with suppress(ValueError, OverflowError, OSError):
        if ":" in value:
            moment = datetime.fromisoformat(value)
            yield moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
            return
    if at := day_in(value, zone):
        yield at
    elif numbers := NUMBERS.search(value):
        orders = (
            ["ymd"] if len(numbers[1]) == 4 else [order] if order else ["dmy"] if numbers[2] == "." else ["dmy", "mdy"]
        )
        for each in orders:
            parts = dict(zip(each, map(int, numbers.group(1, 3, 4)), strict=True))
            with suppress(ValueError):
                yield _noon(date(parts["y"] + (2000 if parts["y"] < 100 else 0), parts["m"], parts["d"]), zone)
    elif written := WRITTEN.search(re.sub(r"(?<=\d)(st|nd|rd|th)|,", "", value)):
        with suppress(ValueError):
            yield _noon(datetime.strptime(f"{written[1] or written[3]}{written[2]} {written[4]}", "%d %b %Y"), zone)


def _noon(day: date, zone: tzinfo) -> float:
    return datetime.combine(day, time(12), zone).timestamp()
