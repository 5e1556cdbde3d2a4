"""Cuts a long Markdown text into messages, closing and reopening code fences."""

import re

FENCE = re.compile(r" {0,3}(`{3,8})([^`\n]{0,20})\s*")


def length(text: str) -> int:
    """As services count: an emoji may be two."""
    return len(text.encode("utf-16-le", "replace")) // 2


def split(text: str, limit: int) -> list[str]:
    """Parts of at most `limit`, cut at line ends where there are any, else at spaces."""
    if length(text) <= limit:
        return [text] if text.strip() else []
    parts: list[str] = []
    part = opener = closer = ""
    room = limit - 40  # for a fence line at each end
    for line in re.findall(r"[^\n]*\n|[^\n]+", text):
        fence = FENCE.fullmatch(line)
        closes = bool(fence and opener and not fence[2].strip() and len(fence[1]) >= len(closer))
        for piece in _pieces(line, room):
            if length(part + piece) > limit - 9 and not closes:
                body = part.removesuffix(opener) if opener and part.endswith(opener) else None
                parts.append(
                    body if body is not None else f"{part.removesuffix(chr(10))}\n{closer}" if opener else part
                )
                part = opener
            part += piece
        if closes:
            part, opener = f"{part.removesuffix(line)}{closer}\n", ""
        elif fence and not opener:
            opener, closer = f"{fence[1]}{fence[2].strip()}\n", fence[1]
    return [each.strip("\n") for each in (*parts, part) if each.strip()]


def _pieces(line: str, room: int) -> list[str]:
    pieces = []
    while length(line[: room + 1]) > room:
        end = room
        while length(line[:end]) > room:
            end -= (length(line[:end]) - room + 1) // 2
        end = line.rfind(" ", end // 2, end) + 1 or end
        pieces.append(line[:end])
        line = line[end:]
    return [*pieces, line]
