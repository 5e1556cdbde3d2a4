"""The date and time that open a line of a WhatsApp export, as phones in many locales write them."""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date, datetime, time, tzinfo

from symbiote.core.errors import Invalid
from symbiote.core.memory import DateOrder
from symbiote.memory.imports.calendars import ERAS, FIRST_YEAR, ISLAMIC, day_of
from symbiote.memory.imports.day_periods import Language, language_of, phrases

INVISIBLE = "\u200e\u200f\u061c\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufeff"
GAP = rf"[\s{INVISIBLE}]{{0,4}}"
WORDS = r"(?:[^\d\[\]:\-–]|(?<=[^\W\d])-(?=[^\W\d])){0,24}?"
DATE = (
    rf"(?P<date>(?:(?P<era>{'|'.join(ERAS)}) ?)?(?P<a>\d{{1,4}}){GAP}(?P<mark>[-./年]){GAP}(?P<b>\d\d?)"
    rf"{GAP}[-./月]{GAP}(?P<c>\d{{1,4}})(?P<dot>\.)?)(?!\d)"
)
TIME = rf"(?P<before>{WORDS})(?P<hour>\d\d?)(?:[:.]| h )(?P<minute>\d\d)(?:[:.](?P<second>\d\d))?(?P<after>{WORDS})"
OPENING, CLOSING = rf"{GAP}(?P<bracket>\[)?{GAP}", rf"(?(bracket)\]:?|\s{GAP}[-–])(?:\s|$)"
DATE_FIRST = re.compile(OPENING + DATE + TIME + CLOSING)
TIME_FIRST = re.compile(rf"{OPENING}{TIME}(?<=\D){DATE}{WORDS}{CLOSING}")
FIRST = {"dmy": "day", "mdy": "month", "ymd": "year"}


@dataclass(frozen=True)
class Stamp:
    match: re.Match[str]

    @property
    def rest(self) -> str:
        return self.match.string[self.match.end() :]

    @property
    def marker(self) -> frozenset[str]:
        return phrases(self.match["before"]) | phrases(self.match["after"])

    def day(self, order: DateOrder) -> date | None:
        parts, era = self.match.group("a", "b", "c"), self.match["era"] or ""
        year_first = era or len(parts[0]) > 2 or self.match["mark"] == "年"
        by_letter = dict(zip("ymd" if year_first else order, map(int, parts), strict=True))
        return day_of(by_letter["y"], by_letter["m"], by_letter["d"], era)

    def moment(self, order: DateOrder, language: Language, zone: tzinfo) -> float | None:
        hour, minute, second = (int(part or 0) for part in self.match.group("hour", "minute", "second"))
        day = self.day(order)
        if day and hour < 24 and minute < 60 and second < 60:
            return datetime.combine(day, time(language.hour(hour, self.marker), minute, second), zone).timestamp()
        return None


def stamp_of(line: str) -> Stamp | None:
    match = DATE_FIRST.match(line) or TIME_FIRST.match(line)
    return Stamp(match) if match else None


def infer(stamps: Iterable[Stamp], order: DateOrder | None) -> tuple[DateOrder, Language]:
    """How a file writes its dates and times, judged by all of them."""
    days: dict[str, Stamp] = {}
    markers: dict[frozenset[str], Stamp] = {}
    past_twelve = set()
    for stamp in stamps:
        days[stamp.match["date"]] = markers[stamp.marker] = stamp
        if int(stamp.match["hour"]) > 12:
            past_twelve.add(stamp.marker)
    if days and all(max(map(int, stamp.match.group("a", "c"))) in ISLAMIC for stamp in days.values()):
        raise Invalid(
            f"{next(iter(days))} is in the Islamic calendar, whose months begin on different days by country. "
            "Nothing was imported. Set the phone's calendar to Gregorian, and export the chat again."
        )
    language = _language({marker: stamp for marker, stamp in markers.items() if marker and marker not in past_twelve})
    return order or _order(days.values(), language), language


def _language(markers: dict[frozenset[str], Stamp]) -> Language:
    language = language_of(frozenset(markers))
    # A word that stands at every time, such as "at", says nothing about the hour.
    if len(markers) > 1 and not any(marker & language.hours.keys() for marker in markers):
        raise Invalid(
            f'the words in "{next(iter(markers.values())).match[0].strip(" -")}" do not show whether it is before or '
            "after noon. Nothing was imported. Set the phone to 24-hour time, and export the chat again."
        )
    return language


def _order(stamps: Collection[Stamp], language: Language) -> DateOrder:
    """The order under which the most dates are possible. If several fit and disagree, the user must say."""
    if not stamps:
        return "dmy"
    first, years = next(iter(stamps)).match, range(FIRST_YEAR, date.today().year + 2)
    # No locale puts the month first and writes dots.
    orders: list[DateOrder] = ["dmy", "ymd"] if first["mark"] == "." else ["dmy", "mdy", "ymd"]
    days = {order: [day for stamp in stamps if (day := stamp.day(order)) and day.year in years] for order in orders}
    most = max(map(len, days.values()))
    fitting = [order for order in orders if len(days[order]) == most]
    if not most:
        return fitting[0]
    if "ymd" in fitting and len(fitting) > 1:
        if language.year_first:
            return "ymd"
        # Most dates with a short year also read backwards. That counts only if it draws the chat's days closer
        # together, or leaves them as close and is written as in the countries that put a short year first.
        spans = {order: max(days[order]) - min(days[order]) for order in fitting}
        backwards, usual = spans.pop("ymd"), min(spans.values())
        if backwards > usual or (backwards == usual and first["mark"] != "-" and not first["dot"]):
            fitting.remove("ymd")
    for stamp in stamps:
        if len({stamp.day(order) for order in fitting}) > 1:
            raise Invalid(
                f"the dates do not show whether {stamp.match['date']} has the "
                f"{' or the '.join(FIRST[order] for order in fitting)} first. Nothing was imported. "
                f"Add {' or '.join(f'--date-order {order}' for order in fitting)} (in the API, dateOrder)."
            )
    return fitting[0]
