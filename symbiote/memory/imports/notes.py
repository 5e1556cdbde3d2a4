"""Markdown and plain text, cut into passages that each carry their headings."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, tzinfo

from symbiote.core.text import shorten
from symbiote.memory.imports.entries import Entry, Lines, Problem

SHORT, LONG = 200, 1500
"""A passage ends at the first blank line after SHORT characters, and at LONG in any case."""
HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.{0,200})")
FENCE = re.compile(r"\s*(```|~~~)")
DAY = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_./]?)(\d\d)\2(\d\d)(?!\d)")


def read(lines: Lines, name: str, zone: tzinfo) -> Iterator[Entry | Problem]:
    for item in _passages(lines):
        if isinstance(item, Problem):
            yield item
            continue
        headings, text = item
        days = (_day(place, zone) for place in (*reversed(headings), name.replace("\\", "/")))
        yield Entry(text=f"{' > '.join(headings)}\n{text}".strip(), at=next(filter(None, days), None))


def _day(text: str, zone: tzinfo) -> float | None:
    for year, _, month, day in reversed(DAY.findall(text)):
        with suppress(ValueError):
            return datetime(int(year), int(month), int(day), 12, tzinfo=zone).timestamp()
    return None


def _passages(lines: Lines) -> Iterator[tuple[list[str], str] | Problem]:
    headings: dict[int, str] = {}
    text, fence, bare = "", "", False
    """`bare`: the last heading has been part of no passage yet."""
    for item in lines:
        if isinstance(item, Problem):
            yield item
            continue
        line = item[1].rstrip()
        if (mark := FENCE.match(line)) and fence in ("", mark[1]) and line.count(mark[1]) == 1:
            fence = "" if fence else mark[1]
        if heading := None if fence else HEADING.fullmatch(line):
            level = len(heading[1])
            if text.strip() or (bare and level <= max(headings)):
                yield list(headings.values()), text.strip()
            headings = {depth: title for depth, title in headings.items() if depth < level}
            headings[level] = shorten(heading[2], 201)
            text, bare = "", True
            continue
        for piece in _pieces(line):
            ended = not piece and not fence and len(text) >= SHORT
            if text.strip() and (ended or len(text) + len(piece) > LONG):
                yield list(headings.values()), text.strip()
                text, bare = "", False
            if piece or (text and not text.endswith("\n\n")):
                text += f"{piece}\n"
    if text.strip() or bare:
        yield list(headings.values()), text.strip()


def _pieces(line: str) -> Iterator[str]:
    """Cut a long line after a sentence, or else after a word."""
    while len(line) > LONG:
        cuts = (line.rfind(mark, LONG // 2, LONG) + 1 for mark in (". ", "。", " "))
        cut = next(filter(None, cuts), LONG)
        yield line[:cut]
        line = line[cut:].lstrip()
    yield line
