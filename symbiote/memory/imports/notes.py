"""Markdown and plain text, cut into passages that each carry the note's name and their headings."""

import re
from collections.abc import Iterable, Iterator
from datetime import tzinfo
from pathlib import PurePosixPath

from symbiote.core.memory import DateOrder
from symbiote.core.text import shorten
from symbiote.memory.imports import front_matter
from symbiote.memory.imports.entries import Entry, Lines, Problem
from symbiote.memory.imports.front_matter import day_in

SHORT, LONG = 200, 1500
"""A passage ends at the first blank line after SHORT characters, and at LONG in any case."""
HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.{0,200})")
FENCE = re.compile(r"\s*(```|~~~)")


def read(lines: Lines, name: str, zone: tzinfo, order: DateOrder | None) -> Iterator[Entry | Problem]:
    path, front = PurePosixPath(name.replace("\\", "/")), front_matter.read(lines, zone, order)
    yield from front.problems
    titles = {
        _plain(title): title for title in (path.stem.replace("_", " "), front.title) if any(map(str.isalpha, title))
    }
    empty = True
    for item in _passages(line for line in lines if isinstance(line, Problem) or line[0] not in front.taken):
        if isinstance(item, Problem):
            yield item
            continue
        headings, text = item
        days = (*(day_in(heading, zone) for heading in reversed(headings)), front.at, day_in(str(path), zone))
        yield Entry(
            text=f"{' > '.join(headings)}\n{text}".strip(),
            title=": ".join(title for plain, title in titles.items() if plain not in map(_plain, headings)),
            at=next(filter(None, days), None),
        )
        empty = False
    if empty and front.taken and titles:
        yield Entry(text=": ".join(titles.values()), at=front.at)


def _plain(title: str) -> str:
    return "".join(filter(str.isalnum, title.casefold()))


def _passages(lines: Iterable[tuple[int, str] | Problem]) -> Iterator[tuple[list[str], str] | Problem]:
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
