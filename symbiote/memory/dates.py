"""The day, month or year that a query names."""

import re
from datetime import UTC, datetime

from symbiote.memory.retention import DAY

_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name: number for number, name in enumerate(_NAMES.split(), 1)}
_DAY, _YEAR = r"(\d\d?)(?:st|nd|rd|th)?\b", r"((?:19|20)\d\d)\b"
_WRITTEN = re.compile(rf"\b(?:{_DAY}\.? (?:of )?)?({'|'.join(_MONTHS)})\b(?: {_DAY})?(?:,? ?(?:of )?{_YEAR})?")
_ISO = re.compile(rf"\b{_YEAR}-(\d\d)-(\d\d)\b")
_IN_YEAR = re.compile(rf"\b(?:in|of|during) {_YEAR}")
_DAYS_AGO = {"yesterday": (2, 0.3), "last week": (14, 2), "last month": (62, 7)}

Span = tuple[float, float]


def spans(text: str, now: float) -> list[Span]:
    """Starts and ends, for lower-case text. A month with no year is that month in each of the last ten years."""
    if "-" in text and (found := _ISO.search(text)):
        return _span(*map(int, found.groups()))
    for found in _WRITTEN.finditer(text) if any(map(text.__contains__, _MONTHS)) else ():
        before, month, after, year = found.groups()
        if month in ("may", "march") and not (before or after or year or text[: found.start()].endswith("in ")):
            continue
        this_year = datetime.fromtimestamp(now, UTC).year
        years = [int(year)] if year else range(this_year, this_year - 10, -1)
        return [span for each in years for span in _span(each, _MONTHS[month], int(before or after or 0))]
    if ("19" in text or "20" in text) and (found := _IN_YEAR.search(text)):
        return [(_span(int(found[1]), 1, 0)[0][0], _span(int(found[1]), 12, 0)[0][1])]
    return [(now - start * DAY, now - end * DAY) for words, (start, end) in _DAYS_AGO.items() if words in text]


def closeness(at: float, named: list[Span]) -> float:
    """1 inside a span. People tell of things in the days after them, so it falls off slowly on that side."""
    best = 0.0
    for start, end in named:
        best = max(best, 1 - (start - at) / (2 * DAY) if at < start else 1 - max(0, at - end) / (10 * DAY))
    return best


def _span(year: int, month: int, day: int) -> list[Span]:
    try:
        start = datetime(year, month, day or 1, tzinfo=UTC).timestamp()
        return [
            (start, start + DAY if day else datetime(year + month // 12, month % 12 + 1, 1, tzinfo=UTC).timestamp())
        ]
    except ValueError:
        return []
