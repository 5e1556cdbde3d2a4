"""A query, read against what its audiences hold."""

import math
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache

from symbiote.core.memory import Mode, Source
from symbiote.memory import dates, english
from symbiote.memory.catalog import Catalog
from symbiote.memory.entry import LENGTH, NAMED, RECORDS
from symbiote.memory.weights import MODES, mode_of
from symbiote.memory.words import LANGUAGES, language_of, mark, split, term

ENDS = 2_000
"""Characters read from each end of a long query, which is where people put what they ask."""
MOST_WORDS = 24
_SHORT_NAME = re.compile(r"(?<=\w )[A-Z][a-z]{2,3}\b")
"""It may be the start of a speaker's name, as Mel is of Melanie."""
_LANGUAGE_MARKS = {mark("language", language): language for language in LANGUAGES[1:]}


def rarity(count: int, records: int) -> float:
    """BM25's IDF, in the form that stays positive in a store of two records."""
    return math.log(1 + (records - count + 0.5) / (count + 0.5))


@cache
def plainness() -> dict[int, float]:
    """How much an everyday word says, where any other word says 1."""
    return {term(word): 0.4 for word in english.COMMON} | {term(word): 0.0 for word in english.SMALL_TALK}


@dataclass(slots=True)
class Word:
    text: str
    terms: list[int]
    """Its stems in the languages that the audience uses."""
    count: int
    """How many records hold it."""
    speaker: int
    """The mark of the speaker that it names, or 0."""


class Query:
    def __init__(
        self,
        catalog: Catalog,
        text: str,
        audiences: Sequence[int],
        now: float,
        mode: Mode | None = None,
        source: Source | None = None,
    ) -> None:
        self.text = text if len(text) <= 2 * ENDS else f"{text[:ENDS]} {text[-ENDS:]}"
        self.audiences, self.now, self.source = audiences, now, source
        self.similar: dict[int, float] = {}
        """By key, the cosines of the records nearest in meaning, if `memory.semantic` is on."""
        self.spelled = split(self.text)
        self.mode = mode or mode_of(self.spelled)
        self.weights = MODES[self.mode]
        self.spans = dates.spans(self.text.lower(), now)
        totals = catalog.counts([RECORDS, LENGTH, NAMED, *_LANGUAGE_MARKS], audiences)
        self.records = totals[RECORDS]
        self.mean_length = totals[LENGTH] / self.records if totals[LENGTH] else 1.0
        own = language_of(self.spelled)
        others = {"english", *(language for each, language in _LANGUAGE_MARKS.items() if totals[each])} - {own}
        stems = {word: [stem] for word in self.spelled if (stem := term(word, own))}
        for language in others:
            stems = {word: sorted({*found, term(word, language)} - {0}) for word, found in stems.items()}
        self.counts = catalog.counts(set().union(*stems.values()), audiences)
        speakers = self._speakers(catalog, stems) if totals[NAMED] else {}
        words: dict[int, Word] = {}
        for word, terms in stems.items():
            held = [each for each in terms if self.counts[each]] or terms[:1]
            if held[0] not in words:
                words[held[0]] = Word(word, held, sum(map(self.counts.__getitem__, held)), speakers.get(word, 0))
        self.words = sorted(words.values(), key=lambda word: word.count or math.inf)[:MOST_WORDS]
        self.speakers = {word.speaker for word in self.words if word.speaker}
        self.subject = next((each for each in speakers.values() if each in self.speakers), 0)
        """The speaker named first, whom a question is usually about."""
        self.emphasis = self._emphasis()
        self.rarities = {term: n * rarity(self.counts[term], self.records) for term, n in self.emphasis.items()}

    def _speakers(self, catalog: Catalog, words: Collection[str]) -> dict[str, int]:
        """The marks of the speakers that these words name, in full or else by a nickname."""
        names = {word: mark("speaker", word) for word in words}
        nicknames = {word: mark("nickname", word) for word in map(str.lower, _SHORT_NAME.findall(self.text))}
        self.counts |= catalog.counts([*names.values(), *nicknames.values()], self.audiences)
        marks = {word: each if self.counts[each] else nicknames.get(word, each) for word, each in names.items()}
        return {word: each for word, each in marks.items() if self.counts[each]}

    def _emphasis(self) -> dict[int, float]:
        """The terms to search for, each with how much it counts before its rarity."""
        plain, found = plainness(), {}
        for word in self.words:
            if word.count:
                weight = 0.1 if word.speaker and self.weights.speaker else 1.0
                for each in word.terms:
                    found[each] = weight * (1 - self.weights.common * (each in plain))
        return found
