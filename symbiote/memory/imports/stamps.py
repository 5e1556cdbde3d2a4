"""The date and time that open a line of a WhatsApp export, as phones in many locales write them."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, tzinfo

from symbiote.core.errors import Invalid
from symbiote.memory.imports.entries import DateOrder

INVISIBLE = "\u200e\u200f\u061c\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufeff"
GAP = rf"[\s{INVISIBLE}]{{0,4}}"
WORDS = r"[^\d\[\]:\-–]{0,16}?"
STAMP = re.compile(
    rf"{GAP}(?P<bracket>\[)?{GAP}"
    rf"(?P<date>(?P<a>\d{{1,4}}){GAP}(?P<mark>[-./]){GAP}(?P<b>\d\d?){GAP}[-./]{GAP}(?P<c>\d{{1,4}}))(?!\d)"
    rf"(?P<before>{WORDS})(?P<hour>\d\d?)(?:[:.]| h )(?P<minute>\d\d)(?:[:.](?P<second>\d\d))?(?P<after>{WORDS})"
    r"(?(bracket)\]:?|\s[-–])(?:\s|$)"
)
MORNING = {"am", "vorm", "morgens", "vormittags", "fm", "öö", "ص", "上午", "凌晨", "清晨", "早上", "午前", "오전"}
MORNING |= {"damanhã", "damadrugada", "inthemorning"}
EVENING = {"pm", "nachm", "nachmittags", "abends", "em", "ös", "م", "下午", "傍晚", "晚上", "午後", "오후"}
EVENING |= {"datarde", "danoite", "intheafternoon", "intheevening"}
NOON, NIGHT = {"mittags", "中午", "meiodia", "noon"}, {"nachts", "atnight", "midnight"}
BUDDHIST_ERA = 543


@dataclass(frozen=True)
class Stamp:
    match: re.Match[str]

    @property
    def rest(self) -> str:
        return self.match.string[self.match.end() :]

    def day(self, order: DateOrder) -> date | None:
        parts = self.match.group("a", "b", "c")
        by_letter = dict(zip("ymd" if len(parts[0]) == 4 else order, map(int, parts), strict=True))
        year = by_letter["y"]
        year += 2000 if year < 100 else -BUDDHIST_ERA if year > 2500 else 0
        with suppress(ValueError):
            return date(year, by_letter["m"], by_letter["d"]) if 1970 < year < 2500 else None
        return None

    def moment(self, order: DateOrder, zone: tzinfo) -> float | None:
        hour, minute, second = (int(part or 0) for part in self.match.group("hour", "minute", "second"))
        words = {"".join(filter(str.isalpha, part.lower())) for part in self.match.group("before", "after")}
        if hour <= 12 and words & (MORNING | EVENING | NOON | NIGHT):
            late = words & EVENING or (words & NOON and hour != 11) or (words & NIGHT and 6 < hour < 12)
            hour = hour % 12 + (12 if late else 0)
        day = self.day(order)
        if day and hour < 24 and minute < 60 and second < 60:
            return datetime.combine(day, time(hour, minute, second), zone).timestamp()
        return None


def stamp_of(line: str) -> Stamp | None:
    match = STAMP.match(line)
    return Stamp(match) if match else None


def infer_order(stamps: Iterable[Stamp]) -> DateOrder:
    """The order under which most of the dates exist. If two fit equally and disagree, the user must say."""
    days = {stamp.match["date"]: stamp for stamp in stamps}.values()
    votes: Counter[DateOrder] = Counter()
    for stamp in days:
        votes["dmy"] += stamp.day("dmy") is not None
        # No locale puts the month first and writes dots.
        votes["mdy"] += stamp.day("mdy") is not None and stamp.match["mark"] != "."
    if votes["dmy"] != votes["mdy"]:
        return votes.most_common(1)[0][0]
    for stamp in days:
        if stamp.day("dmy") != stamp.day("mdy"):
            raise Invalid(
                f"the dates do not show whether {stamp.match['date']} has the day or the month first. "
                "Nothing was imported. Add --date-order dmy or --date-order mdy (in the API, dateOrder)."
            )
    return "dmy"
