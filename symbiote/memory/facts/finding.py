"""Finds the sentences in which a person says something lasting of themselves and theirs."""

import re
from collections.abc import Collection

from symbiote.core.facts import LONGEST_FACT
from symbiote.core.memory import Record
from symbiote.memory.facts import cues

LONGEST_MESSAGE = 4000  # A longer one was pasted.
LONGEST_CORRECTION = 120
OTHER, LIKING, ESSENTIAL = range(3)
"""How much a fact matters. The first kind stays out of the profile."""

_QUOTED = r"""(?sm)```.*?(?:```|\Z)|<(\w+)[^<>]*>.*?</\1>|^[ \t]*>[^\n]*|^\(sent the file [^\n]*"""
_SPEECH = r"""(?s)"[^"]*"|[“„][^“”]*[”“]|«[^»]*»|「[^」]*」|`[^`]*`|(?<!\w)['‘](?:[^'’\n]|['’](?=\w))*['’](?!\w)"""
_SENTENCE_END = r"(?<=[.!?؟।])(?<!\b[DM][rs]\.)(?<!\bMrs\.)(?<!\bSt\.)(?<!\b\w\.\w\.)\s+|(?<=[。！？])|\n+"
_TURN_TO_ASKING = (
    r"(?i)(?:[,;:]|\s[-–—])\s*(?:so\s+)?(?=(?:what|which\s+\w+\s+(?:should|would|do)|how|where\s+(?:should|can)|any)\b.*\?)"
    r"|[,;]?\s+(?:so\s+)?(?=(?:can|could|would) you\b|what (?:should|can) (?:i|we)\b)|,\s*(?=¿)"
)
_LEFT_OUT = "\0"


def is_own(record: Record) -> bool:
    """Whether these are a person's own words, said to the agent or in its hearing."""
    if record.by_agent or len(record.text) > LONGEST_MESSAGE or (record.untrusted and record.audience == "owner"):
        return False
    return record.source == "chat" or (record.source == "import" and record.by_owner and not record.untrusted)


def statements(text: str) -> list[str]:
    """The lasting ones, word for word."""
    text = re.sub(_QUOTED, "\n", text)
    if pasted := cues.PASTED.pattern.search(text.lower()):
        text = text[: pasted.start()] + _LEFT_OUT
    text = re.sub(_SPEECH, _unless_speech, text)
    sentences = (part for each in re.split(_SENTENCE_END, text) for part in _parted_from_question(each))
    return [each for sentence in sentences if _is_lasting(each := sentence.strip(" \t\r-*•"))]


def is_correction(text: str) -> bool:
    """Whether a message only mends the one before it."""
    return len(text) <= LONGEST_CORRECTION and "?" not in text and cues.CORRECTION(plain(text))


def plain(text: str) -> str:
    return text.lower().replace("’", "'")


def topics(text: str) -> list[str]:
    said = _without_lead_in(text)
    return [name for name, cue in cues.TOPICS.items() if cue(said)]


def weight(text: str, its_topics: Collection[str]) -> int:
    said = _without_lead_in(text)
    if its_topics or cues.ORDER(said):
        return ESSENTIAL
    return LIKING if cues.LIKING(said) or cues.CHANGE(said) or cues.SELF_ABROAD(said) else OTHER


def _parted_from_question(sentence: str) -> list[str]:
    """Most sentences are spared the slow search."""
    may_ask = "?" in sentence or re.search("ould |can |¿", sentence.lower())
    return re.split(_TURN_TO_ASKING, sentence, maxsplit=1) if may_ask else [sentence]


def _without_lead_in(text: str) -> str:
    return cues.LEAD_IN.pattern.sub("", plain(text))


def _unless_speech(quote: re.Match[str]) -> str:
    """A title or a name in quotation marks stays."""
    inner = plain(quote[0][1:-1])
    if len(inner) < 40 and not (cues.SELF(inner) or cues.SELF_ABROAD(inner) or cues.ORDER(inner)):
        return quote[0]
    return _LEFT_OUT + ("\n" if inner.endswith((".", "!", "?")) else "")


def _is_lasting(sentence: str) -> bool:
    if not 4 <= len(sentence) <= LONGEST_FACT or _LEFT_OUT in sentence:
        return False
    said = _without_lead_in(sentence)
    if (said.isascii() and " " not in said) or cues.ASKS(said):
        return False
    if cues.ORDER(said):
        return True
    if not (cues.SELF(said) or cues.SELF_ABROAD(said)) or cues.REPORTED(said):
        return False
    if cues.REQUEST(said):
        return any(topics(aside) and cues.SELF(aside) for aside in re.split(r"[,;(]\s*", said)[1:])
    passing = cues.PASSING.pattern.search(said)
    # "I have bad knees, so I need a low bed" lasts for its first half.
    lasts = not passing or (cues.SELF(before := said[: passing.start()]) and cues.LIKING(before))
    return (lasts and not cues.FLEETING(said)) or bool(topics(said))
