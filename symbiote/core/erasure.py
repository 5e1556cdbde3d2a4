"""What forgetting deals in: items, the ids that they came from, and the words by which a person names them."""

import hashlib
import re
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Protocol

from typing_extensions import TypedDict

from symbiote.core.errors import Invalid
from symbiote.core.json_text import unescaped_runs
from symbiote.core.memory import FORGOTTEN
from symbiote.core.text import shorten

FORGOTTEN_ARGUMENTS = f'{{"arguments": "{FORGOTTEN}"}}'
"""In place of a forgotten call's arguments. Such a call never runs."""
STAYS = (
    "Files in the workspace, their checkpoints, backups, and what a model provider or chat service keeps "
    "are not touched."
)
LONGEST_PHRASE = 2000
FILLERS = frozenset({"a", "about", "an", "is", "my", "of", "please", "that", "the"})
SHORTEST_QUOTE = 12  # A shorter text, such as "yes", turns up by chance.


class Words:
    """Whole words in any order and case, so that forgetting "cat" leaves "education"."""

    def __init__(self, phrase: str = "") -> None:
        if len(phrase) > LONGEST_PHRASE:
            raise Invalid(f"Name what you mean in at most {LONGEST_PHRASE:,} characters.")
        given = [word for each in phrase.casefold().split() if (word := each.strip("\"'“”‘’.,;:!?()"))]
        self.phrase = phrase
        self._words = [word for word in given if word not in FILLERS] or given
        self._patterns = [re.compile(rf"(?<![a-z0-9]){re.escape(word)}(?![a-z0-9])") for word in self._words]
        self._runs = unescaped_runs(self._words)

    def __bool__(self) -> bool:
        return bool(self._words)

    def are_in(self, text: str) -> bool:
        folded = text.casefold()
        if not self or not all(word in folded for word in self._words):
            return False
        return all(pattern.search(folded) for pattern in self._patterns)

    def may_be_in(self, stored: str) -> bool:
        """The sieve for `are_in`."""
        folded = stored.casefold()
        return bool(self) and all(run in folded for run in self._runs)


@dataclass(frozen=True, kw_only=True)
class Item:
    """Something in a store that goes whole or stays whole."""

    id: str
    """Unique among all stores."""
    kind: str
    """What a person would call it, such as "task"."""
    text: str
    audience: str
    sources: tuple[str, ...] = ()
    """It goes with any of these: a memory record's id, a `ToolContext.source`, or another item's id."""
    untrusted: bool = False
    label: str = ""
    """Shown in a list, in place of the text's start."""
    listed: bool = True
    """If not, it is an inner copy, which nobody is asked about."""
    same_as: str = ""
    """The item that stands for this one too, if that exists."""
    by_line: bool = False
    """Asked for by words, it loses only the lines that hold them."""

    @property
    def shown(self) -> str:
        return self.label or shorten(self.text, 100)


@dataclass(kw_only=True)
class Erasure:
    """One act of forgetting, as it is handed to each store."""

    ids: set[str]
    """All that goes, in any store."""
    audience: str = ""
    """Of whoever asks."""
    words: Words = field(default_factory=Words)
    everywhere: bool = False
    """Every item that holds the words goes."""
    trimmed: set[str] = field(default_factory=set)
    """Items that lose their lines with the words, and keep the rest."""
    texts: Collection[str] = ()
    """Of the items that were asked for."""
    deleted_chat: str = ""
    """Set if what goes is only the memories of this chat and their copies."""

    def quoted_in(self, text: str) -> bool:
        """For text that has no provenance, such as a line of the daemon's log."""
        if self.audience == "owner" and self.words.are_in(text):
            return True
        return not self.everywhere and any(len(each) >= SHORTEST_QUOTE and each in text for each in self.texts)


class AlikeItem(TypedDict):
    id: str
    kind: str
    text: str


class ForgetAnswer(TypedDict):
    forgotten: int
    also: dict[str, int]
    alike: list[AlikeItem]
    more: int
    stays: str


@dataclass(frozen=True)
class Forgotten:
    count: int
    """Of the items that were asked for."""
    also: dict[str, int] = field(default_factory=dict)
    """What went with them, by kind."""
    alike: list[Item] = field(default_factory=list)
    """What stays and holds the same words, the likeliest first."""
    more: int = 0
    """How many such were left off the list."""

    @property
    def summary(self) -> str:
        also = ", ".join(f"{kind} ×{count}" for kind, count in self.also.items())
        forgot = f"Forgot {self.count} {'memory' if self.count == 1 else 'memories'}"
        return f"{forgot}, and what came from {'it' if self.count == 1 else 'them'}: {also}." if also else f"{forgot}."

    def answer(self) -> ForgetAnswer:
        """As the API and the command line give it."""
        alike = [AlikeItem(id=item.id, kind=item.kind, text=item.shown) for item in self.alike]
        return ForgetAnswer(forgotten=self.count, also=self.also, alike=alike, more=self.more, stays=STAYS)


class Forgetting(Protocol):
    async def lookup(self, ids: Collection[str]) -> list[Item]:
        """Those that exist, in any store and whatever their audience."""

    async def forget(self, items: Collection[Item], audience: str) -> Forgotten:
        """Erase them and all that came from them, and list what this audience may want gone too."""

    async def forget_all(self, words: Words, audience: str) -> Forgotten:
        """Erase every item within this audience's reach that holds the words."""

    async def erase(self, erasure: Erasure) -> None:
        """Erase these ids and all that came from them."""


def reaches(asker: str, audience: str) -> bool:
    """In private, the owner also reaches what was said in groups."""
    return audience == asker or (asker == "owner" and audience.startswith("group:"))


def call_source(call_id: str) -> str:
    return f"call:{call_id}"


def line_source(line: str) -> str:
    """Stands for whichever call wrote this very line of core memory. Format 1 recorded no other source."""
    return "line:" + hashlib.sha256(line.strip().encode(errors="replace")).hexdigest()[:16]
