"""What a reply adds to the messages that its turn has sent to the same chat. In doubt, words are said again."""

import re
from collections.abc import Sequence
from itertools import accumulate

FEWEST_WORDS = 4
"""A shorter sentence, such as "Yes.", may mean something else in another place."""
MOST_PAIRS = 200_000
"""Each piece of the reply is compared with each that was sent, so a longer one is said whole."""
_CODE = r"```.*?(?:```|\Z)"
_TABLE = r"(?:^\|[^\n]*\n?)+"
_LIST_MARK = r"(?:\d{1,3}[.)]|[-+*•]) +"
_SENTENCE = rf"""(?:{_LIST_MARK})?[^\n]*?(?:[.!?…][*_~`"'”’)\]]*(?=\s)|[。！？]|:(?= ["“])|$)"""
_PIECE = re.compile(rf"(?:{_CODE}|{_TABLE}|{_SENTENCE})\s*", re.MULTILINE | re.DOTALL)
# Signs and emoji count, since "-5" is not "5". Punctuation and Markdown's marks do not.
_WORD = re.compile(r"""[^\W_]+|(?<!\w)-(?=\d)|[^\w\s*~`#>|\\.,:;!?…"'“”„‘’«»()\[\]–—。，、！？-]""")


def unsaid(reply: str, sent: Sequence[str]) -> str:
    """The reply without the sentences, tables and code blocks that the sent messages hold."""
    messages = [list(map(_words, _pieces(each))) for each in sent]
    known = [words for message in messages for words in message]
    texts = ["".join(message) for message in messages]
    whole = {run for first in range(len(texts)) for run in accumulate(texts[first:])}
    said, edges = "".join(known), {0, *accumulate(map(len, known))}
    pieces = _pieces(reply)
    words = list(map(_words, pieces))
    if set(words) <= set(known):
        return ""
    if len(words) * len(known) > MOST_PAIRS:
        return reply.strip()
    kept: list[str] = []
    at = 0
    while at < len(pieces):
        end = _end_of_repeat(words, at, said, edges)
        repeat = "".join(words[at:end])
        if repeat and (repeat in whole or repeat.count(" ") >= FEWEST_WORDS):
            if kept:  # A paragraph that ended with the repeat still ends.
                gap = max(_gap(kept[-1]), _gap(pieces[end - 1]), key=lambda each: each.count("\n"))
                kept[-1] = kept[-1].rstrip() + gap
            at = end
        else:
            kept.append(pieces[at])
            at += 1
    return "".join(kept).strip()


def _end_of_repeat(words: list[str], first: int, said: str, edges: set[int]) -> int:
    """How far the pieces from `first` on repeat whole pieces of what was said. Their lines may break elsewhere."""
    longest = first
    for offset in edges:
        for at in range(first, len(words)):
            if not said.startswith(words[at], offset):
                break
            offset += len(words[at])
            if offset in edges:
                longest = max(longest, at + 1)
    return longest


def _pieces(text: str) -> list[str]:
    return [each for each in _PIECE.findall(text.strip()) if each]


def _words(piece: str) -> str:
    """Each with a space after it. In code, every mark counts."""
    words = [] if piece.startswith("```") else _WORD.findall(re.sub(rf"\A{_LIST_MARK}", "", piece).casefold())
    return "".join(f"{each} " for each in words or piece.split())


def _gap(piece: str) -> str:
    return piece[len(piece.rstrip()) :]
