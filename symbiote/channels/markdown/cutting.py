"""Where a document is cut into messages."""

import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import replace

from symbiote.channels.markdown.document import Document, Piece

Fits = Callable[[Piece], bool]
JOINER = "\u200d"


def cut(document: Document, limit: int, fits: Fits) -> Iterator[Piece]:
    """Each trial renders at most `limit` characters, so the cost is linear in the document."""
    text, start = document.text, 0
    while start < len(text):
        piece = Piece(document, start, min(start + limit, len(text)))
        if not fits(piece):
            piece = _longest(replace(piece, bare=not fits(replace(piece, end=start + 1))), fits)
        if piece.end < len(text) and fits(neater := replace(piece, end=_boundary(piece, limit, fits))):
            piece = neater
        if text[start : piece.end].strip():
            yield piece
        start = piece.end + text.startswith("\n", piece.end)


def _longest(piece: Piece, fits: Fits) -> Piece:
    good, bad = piece.start + 1, piece.end
    while bad - good > 1 + (good - piece.start) // 200:
        middle = (good + bad) // 2
        good, bad = (middle, bad) if fits(replace(piece, end=middle)) else (good, middle)
    return replace(piece, end=good)


def _boundary(piece: Piece, limit: int, fits: Fits) -> int:
    """Before code or a link that fits in the next message, else at a line's end, else after a word."""
    document, start, end = piece.document, piece.start, piece.end
    text, half = document.text, (start + end + 1) // 2
    index = bisect_left(document.unbroken, end, key=lambda node: node.start)
    if index and (node := document.unbroken[index - 1]).end > end:
        if node.start > start and node.end - node.start <= limit and fits(Piece(document, node.start, node.end)):
            return node.start
        if node.kind == "code_block" and (line := text.rfind("\n", start + 1, end + 1)) > 0:
            return line
    if (line := text.rfind("\n", half, end + 1)) > 0:
        return line
    if (space := text.rfind(" ", start + 1, end)) > 0 and (space >= half or " " in text[end : space + end - start]):
        return space + 1
    return next((at for at in range(end, half, -1) if not _joined(text[at - 1], text[at])), end)


def _joined(before: str, after: str) -> bool:
    """Whether the two show as one sign: a letter and its accent, or the parts of an emoji."""
    return JOINER in (before, after) or unicodedata.category(after) in ("Mn", "Mc", "Me", "Sk")
