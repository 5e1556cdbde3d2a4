"""What the index knows of a record: its terms and traits, but none of its words."""

import re
from array import array
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from symbiote.core.memory import Record, Source
from symbiote.memory.cue import Cue
from symbiote.memory.words import digest, language_of, mark, split, term

LONGEST = 100_000
"""Characters of one record that are indexed."""
BY_AGENT, ASKS, ONLY_ASKS, CORRECTS, DATED, FEELING, PERSONAL, NAMES = (1 << bit for bit in range(8))
RECORDS, LENGTH, CORRECTION, NAMED = mark("records"), mark("length"), mark("correction"), mark("named speaker")

_CORRECTION = Cue(
    """actually correction corrected instead no_longer any_?more scratch_that i_meant? my_(?:mistake|bad) wrong changed?
    moved switched updated? rescheduled postponed pushed cancell?ed replaced renamed reset turns_out is_now are_now
    s_now from_now_on make_that no_wait wait_no oops typo or_rather should_(?:be|have_said) make_it relocated moving_to
    quit new_job ^sorry_no eigentlich doch_nicht verschoben geändert en_fait finalement en_realidad cambi[oó]
    на_самом_деле теперь перенесли""",
    anywhere=r"""其实 改成 改到 更正 ,_not_(?:the|on|at|in|\d)
    ^(?:(?:oh|ah|hm+|er+),?_)?(?:sorry|no|nope|wait|hang_on|hold_on|nein|non|perdón|нет)_?[,:;.!—–-]""",
)
_TELLS = re.compile(
    r"[^.!?]{12}[.!](?:\s|$)|[。！]|\b(?:remember|note|know|you|mention) that\b|, (?:can you|could you|ok|okay|right)\b"
)
_BARE_QUESTION = re.compile(r"(?:what|where|who|which|how|why|when(?= (?:is|was|did|do|does)\b))\b[^.!,:]{0,80}$")
_AFTER_QUESTION = re.compile(r"[?？][^?？]{12}[^?？]*$")
_NAME = re.compile(r"\b[a-z]+ [\"“]?[A-Z][a-z]{2}")
_DATED = """yesterday today tonight tomorrow ago last next recently week weekend month year weeks months years since
monday tuesday wednesday thursday friday saturday sunday january february march april june july august september
october november december"""
_FEELING = """feel feels felt feeling feelings emotion emotions mood happy sad angry upset afraid scared anxious worried
nervous excited proud lonely grateful thankful stressed frustrated thrilled hate hated cried hurt ashamed devastated"""
TIME_WORDS, FEELING_WORDS = frozenset(_DATED.split()), frozenset(_FEELING.split())
OWN_WORDS = frozenset({"i", "my", "we", "our", "me"})


class Row(NamedTuple):
    """The columns of the catalog."""

    key: int
    id: int
    audience: int
    thread: int
    position: int
    source: Source
    at: float
    seq: int
    traits: int
    terms: bytes
    marks: bytes
    uses: int = 0
    last_used: float = 0
    votes: int = 0


@dataclass(slots=True, eq=False)
class Entry:
    row: Row
    counts: dict[int, int] = field(init=False)
    length: int = field(init=False)
    marks: "array[int]" = field(init=False)

    def __post_init__(self) -> None:
        terms = array("q", self.row.terms)
        self.length = len(terms)
        self.counts = dict.fromkeys(terms, 1)
        if len(self.counts) < self.length:
            self.counts = Counter(terms)
        self.marks = array("q", self.row.marks)


def thread_of(audience: str, source: Source, conversation: str) -> int:
    return mark("thread", audience, source, conversation)


def describe(key: int, record: Record) -> Row:
    """Its position in the thread is for the catalog to fill in."""
    text = record.text[:LONGEST].lower()
    words = split(text)
    language = language_of(words)
    asks = "?" in text or "？" in text or bool(_BARE_QUESTION.match(text))
    corrects = _CORRECTION(text[:400])
    traits = (
        BY_AGENT * record.by_agent
        | ASKS * asks
        | ONLY_ASKS * (asks and not _TELLS.search(text) and not _AFTER_QUESTION.search(text))
        | CORRECTS * corrects
        | DATED * (not TIME_WORDS.isdisjoint(words))
        | FEELING * (not FEELING_WORDS.isdisjoint(words))
        | PERSONAL * (not OWN_WORDS.isdisjoint(words))
        | NAMES * bool(_NAME.search(record.text, 0, LONGEST))
    )
    names = split(record.speaker[:100])
    marks = [mark("source", record.source), *{mark("speaker", name) for name in names}]
    marks += {mark("nickname", name[:letters]) for name in names[:1] for letters in (3, 4) if len(name) > letters}
    if names:
        marks.append(NAMED)
    if language != "english":
        marks.append(mark("language", language))
    if corrects:
        marks.append(CORRECTION)
    own = digest(record.id)
    talk = record.conversation and record.source in ("chat", "import")
    thread = thread_of(record.audience, record.source, record.conversation) if talk else own
    terms = array("q", [found for word in words if (found := term(word, language))]).tobytes()
    audience = mark("audience", record.audience)
    return Row(
        key, own, audience, thread, 0, record.source, record.at, record.seq, traits, terms, array("q", marks).tobytes()
    )
