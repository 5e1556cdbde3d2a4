"""Finds chats by their words, whatever the case and the accents."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import replace

from symbiote.agent.session.store import SessionStore
from symbiote.agent.session.views import Listing, said
from symbiote.core.errors import Invalid
from symbiote.core.json_text import unescaped_runs
from symbiote.core.text import shorten
from symbiote.storage.interface import Log

# The marks that people leave out when they type. The vowel signs of Indic scripts and Thai are letters, and stay.
_OPTIONAL = re.compile(
    "[\u0300-\u036f\u0483-\u0489\u1ab0-\u1aff\u1dc0-\u1dff"  # accents
    "\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0640\u064b-\u065f\u0670"  # Hebrew points and Arabic vowels
    "\u093c\u09bc\u0a3c\u0abc\u0b3c"  # nuktas
    "\u00ad\u200b-\u200f\ufe0e\ufe0f]"  # what cannot be seen
)
_SPELLINGS = {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th", "’": "'"}
MOST_WORDS = 32
LEAD = 30
LONGEST_MATCH = 160


def search(sessions: SessionStore, among: Iterable[Listing], query: str) -> list[Listing]:
    """Those that hold every word, in their id, title or messages. It only reads, so it may run in a thread."""
    words = list(dict.fromkeys(_folded(query).split()))
    if len(words) > MOST_WORDS:
        raise Invalid(f"A search of chats takes up to {MOST_WORDS} words.")
    return [hit for each in among if (hit := _matching(sessions, each, words))]


def _matching(sessions: SessionStore, session: Listing, words: list[str]) -> Listing | None:
    """With the newest of the messages that hold the most words, unless its id and title hold them all."""
    heading = _folded(f"{session.id} {session.title}")
    wanted = [word for word in words if word not in heading]
    if not wanted:
        return session
    journal = sessions.journal(session.id)
    if not all(_may_hold(journal, run) for run in unescaped_runs(wanted)):
        return None
    missing, best, best_words = set(wanted), "", list[str]()
    for message in said(journal):
        text = _folded(message.text)
        held = [word for word in wanted if word in text]
        if len(held) > len(best_words):
            best, best_words = message.text, held
        missing.difference_update(held)
        if not missing:
            return replace(session, match=_around(best, best_words[0]))
    return None


def _may_hold(journal: Log, run: str) -> bool:
    return journal.may_hold(lambda stored: run in _folded(stored))


def _around(text: str, word: str) -> str:
    # Folding changes lengths, so the place in the folded text is not that in the text.
    start = bisect_left(range(len(text)), _folded(text).find(word), key=lambda end: len(_folded(text[:end])))
    if start <= LEAD:
        return shorten(text, LONGEST_MATCH)
    start = text.find(" ", start - LEAD, start) + 1 or start
    return shorten(f"…{text[start:]}", LONGEST_MATCH)


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    text = _OPTIONAL.sub("", unicodedata.normalize("NFKD", text)).casefold()
    for letter, plain in _SPELLINGS.items():
        text = text.replace(letter, plain)
    return unicodedata.normalize("NFC", text)
