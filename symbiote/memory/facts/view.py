"""The facts that hold for one audience, and which of them the model is shown."""

import heapq
import time
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING

from symbiote.core.facts import Fact
from symbiote.memory import english
from symbiote.memory.facts import cues
from symbiote.memory.facts.finding import ESSENTIAL, OTHER, plain
from symbiote.memory.facts.rows import Kept, Ranking
from symbiote.memory.words import split

if TYPE_CHECKING:
    from symbiote.memory.facts.vectors import Vectors

MOST_IN_PROFILE, MOST_CHANGES = 40, 200
LINE = 16
"""The characters around a fact's text in the profile."""
LOOSELY, FAIRLY, CLOSELY = 0.04, 0.2, 0.4
"""The cosines that facts need. The last is for a secret, and for a message whose answer is the same whoever asks."""
EVERYDAY = english.STOP.union(english.COMMON, english.SMALL_TALK)


class View:
    def __init__(self, ranking: Ranking | None) -> None:
        self.current: dict[str, Kept] = {}
        self.arrived: list[Fact] = []
        """In the order of their vectors. It only grows."""
        self.vectors: Vectors | None = None
        self._ranking = ranking
        self._by_text: dict[str, str] = {}
        self._hidden: set[str] = set()
        self._changes: list[tuple[Kept, set[str]]] = []
        self._leading: list[Kept] = []
        self._subject = lru_cache(1000)(_subject)  # It goes with the view, so that nothing forgotten stays in it.

    def take(self, rows: Iterable[Kept]) -> None:
        """Rows come in the order in which they were made."""
        fresh = []
        for row in rows:
            self._hidden.update(row.replaces)
            for each in row.replaces:
                self.current.pop(each, None)
            if row.retired or row.key in self._hidden:
                continue
            if same := self.current.get(self._by_text.get(wording(row.fact), "")):
                if same.fact.at > row.fact.at:
                    continue
                del self.current[same.key]
            self._by_text[wording(row.fact)], self.current[row.key] = row.key, row
            self.arrived.append(row.fact)
            fresh.append(row)
        changes = [row for row in fresh if row.change][-MOST_CHANGES:]
        self._changes += [(row, self._subject(row.fact.text, row.topics)) for row in changes]
        del self._changes[:-MOST_CHANGES]
        leaders_stay = all(row.key in self.current for row in self._leading)
        if not leaders_stay:
            self._lead(self.current.values())
        elif self._ranking or any(row.weight != OTHER for row in fresh):
            self._lead([*self._leading, *fresh])

    def profile(self, characters: int) -> list[Fact]:
        chosen: dict[str, Fact] = {}
        for row in self._leading:
            group = [each.fact for each in self._with_changes(row) if each.key not in chosen]
            size = sum(len(fact.text) + LINE for fact in group)
            if size <= characters and not any(fact.secret for fact in group):
                characters -= size
                chosen |= {fact.id: fact for fact in group}
        return list(chosen.values())

    def relevant(
        self,
        query: str,
        nearest: Sequence[tuple[str, float]],
        profile: Collection[str],
        known: Container[str],
        characters: int,
    ) -> list[Fact]:
        chosen: dict[str, Fact] = {}
        now = time.time()
        for row in self._candidates(query, nearest, profile):
            if characters < 40:
                break
            group = [
                each.fact
                for each in self._with_changes(row)
                if each.key not in chosen and not is_shown(each.fact, profile, known)
            ]
            size = sum(len(fact.text) + len(fact.label(now)) + 4 for fact in group)
            if size <= characters:
                characters -= size
                chosen |= {fact.id: fact for fact in group}
        return list(chosen.values())

    def _candidates(self, query: str, nearest: Sequence[tuple[str, float]], profile: Collection[str]) -> Iterator[Kept]:
        personal = cues.FOR_ME(plain(query))
        if personal:  # A chat's profile may be older than these.
            news = (row for row in self._leading if row.weight == ESSENTIAL or row.change)
            newest = max((self.current[each].seq for each in profile if each in self.current), default=0)
            yield from islice((row for row in news if row.seq > newest), 5)
        for fact_id, cosine in nearest:
            if cosine < (LOOSELY if personal else CLOSELY):
                break
            if row := self.current.get(fact_id):
                least = FAIRLY if row.weight == OTHER else LOOSELY
                if cosine >= (least if personal and not row.fact.secret else CLOSELY):
                    yield row

    def _with_changes(self, row: Kept) -> list[Kept]:
        """A fact never goes without the latest changes that may outdate it."""
        if not self._changes:
            return [row]
        subject = self._subject(row.fact.text, row.topics)
        later = [each for each, about in self._changes if not about.isdisjoint(subject) and each.fact.at > row.fact.at]
        changes = [each for each in later if each.key in self.current and (row.fact.secret or not each.fact.secret)]
        return [*changes[-2:], row]

    def _lead(self, rows: Iterable[Kept]) -> None:
        ranked = {each: place for place, each in enumerate(self._ranking.ids)} if self._ranking else {}
        ranked_at = self._ranking.seq if self._ranking else 0

        def order(row: Kept) -> tuple[int, int, float]:
            if row.seq > ranked_at and row.weight == ESSENTIAL:
                return -1, 0, -row.fact.at
            return ranked.get(row.key, len(ranked)), -row.weight, -row.fact.at

        fit = (row for row in rows if (row.weight != OTHER or row.key in ranked) and row.key in self.current)
        self._leading = heapq.nsmallest(MOST_IN_PROFILE, (row for row in fit if not row.fact.secret), key=order)


def wording(fact: Fact) -> str:
    return fact.speaker + plain(fact.text).rstrip(".! ")


def is_shown(fact: Fact, profile: Collection[str], known: Container[str]) -> bool:
    if fact.id in profile or fact.id in known:
        return True
    for source in fact.sources:
        if source not in known:
            return False
    return fact.origin in ("chat", "import")


def _subject(text: str, topics: tuple[str, ...]) -> set[str]:
    words = {word[:6] for word in split(text) if word not in EVERYDAY}
    return words | {f"#{topic}" for topic in topics}
