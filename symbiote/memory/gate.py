"""Whether a record is relevant at all, on one scale for stores of any size."""

import re
from collections.abc import Mapping
from itertools import pairwise
from math import log

from symbiote.memory.entry import ASKS, BY_AGENT, ONLY_ASKS, OWN_WORDS, PERSONAL, Entry
from symbiote.memory.query import Query, Word, plainness
from symbiote.memory.words import split

RARE = 40
"""A term that only one in so many records holds says all that a term can."""
_SENTENCE = re.compile(r"[^.!?。！？\n]+[?？]?")
_ASKING = frozenset({"what", "where", "who", "when", "which", "how"})
_OPENERS = _ASKING | {"why", "would", "did", "does", "was", "has", "tell", "list", "describe", "summarize", "summarise"}
"""A message that starts with one of these asks for something, however it is punctuated."""


def telling(term: int, count: int, records: int) -> float:
    """How much it says that a record holds this term, from 0 to 1, on one scale for stores of any size."""
    one_in = (records + 100) / (count or 1)
    return plainness().get(term, 1.0) * (1.0 if one_in >= RARE else log(one_in, RARE))


class Gate:
    """Judges a record by what it shares with the query, and never by how the others did."""

    def __init__(self, query: Query) -> None:
        words = [(word, telling(word.terms[0], word.count, query.records)) for word in query.words]
        self._parts = [words]
        """The whole message, and each question in it, which the talk around it must not drown."""
        questions = [part for part in _SENTENCE.findall(query.text) if part[-1] in "?？"]
        for question in questions[-2:]:
            spelled = set(split(question))
            if 1 < len(part := [pair for pair in words if pair[0].text in spelled]) < len(words):
                self._parts.append(part)
        self._sought = [
            (sum(weight for _, weight in part), [pair for pair in part if pair[0].count or pair[0].speaker])
            for part in self._parts
        ]
        """For each part, its whole weight, and those of its words that some record holds."""
        self._terms = {term for word in query.words for term in word.terms}
        self._owned = {word for before, word in pairwise(query.spelled) if before in ("my", "our", "am")}
        self._asks = "?" in query.text or not _ASKING.isdisjoint(query.spelled[:1])
        self._asks_of_self = self._asks and not OWN_WORDS.isdisjoint(query.spelled)
        held = sum(weight for word, weight in words if word.count or word.speaker)
        self.open = held >= 0.6 or (held > 0 and self._asks_of_self)
        opens_asking = not _OPENERS.isdisjoint(query.spelled[:1])
        self._mainly_asks = len(query.text) < 300 and (opens_asking or sum(map(len, questions)) > 0.7 * len(query.text))
        self.asks_of_speaker = self._mainly_asks and bool(query.speakers)
        """A question about someone whose words are held is never an unrelated one."""
        self.open |= self.asks_of_speaker

    def looks_back(self, relevant: Mapping[Entry, float]) -> bool:
        """Whether it is a question about the asker's own affairs, or one that a record matches closely."""
        if not self._mainly_asks:
            return False
        telling_words = sum(weight > 0.5 for _, weight in self._parts[0])
        return self._asks_of_self or (telling_words >= 3 and max(relevant.values()) >= 0.75)

    def informs(self, entry: Entry) -> bool:
        """Whether a record that did not pass the gate says enough to be worth its room."""
        plain = plainness()
        return not self._terms.isdisjoint(entry.counts) or sum(term not in plain for term in entry.counts) >= 2

    def relevance(self, entry: Entry) -> float:
        """From 0 to 1, where 0 is not relevant."""
        best = 0.0
        for total, words in self._sought:
            if (value := self._relevance(entry, total, words)) > best:
                best = value
        return best

    def _relevance(self, entry: Entry, total: float, words: list[tuple[Word, float]]) -> float:
        evidence, strong, owned, held = 0.0, 0, False, entry.counts
        for word, weight in words:
            for term in word.terms:
                if term in held:
                    break
            else:
                if not (word.speaker and word.speaker in entry.marks):
                    continue
            evidence += weight
            strong += weight > 0.5
            owned |= weight > 0.6 and word.text in self._owned
        if not evidence:
            return 0
        cover, personal = evidence / total, entry.row.traits & PERSONAL
        if (
            (cover > 0.55 and evidence > 0.8)
            or (cover > 0.9 and (evidence >= 0.6 or (self._asks_of_self and personal)))
            or (owned and personal and cover >= 0.25)
            or (strong >= 2 and evidence >= 1.5 and max(cover, strong / (len(entry.counts) + 1)) >= 1 / 3)
            or (strong >= 4 and evidence >= 4)
        ):
            return max(cover, min(1.0, evidence / 4))
        return 0

    def adds(self, entry: Entry) -> bool:
        """Whether it says anything that the query does not."""
        traits, plain = entry.row.traits, plainness()
        if traits & ONLY_ASKS and not (self.asks_of_speaker and entry.row.source == "import"):
            return False
        stated = traits & (PERSONAL | ASKS | BY_AGENT) == PERSONAL
        if self._asks_of_self and stated and 0 < len(entry.counts) <= 2 and self._terms.issuperset(entry.counts):
            return True  # "I have a dog" does answer "Do I have a dog?"
        least = 1.0 if traits & BY_AGENT else 0.1
        return any(term not in self._terms and plain.get(term, 1.0) >= least for term in entry.counts)
