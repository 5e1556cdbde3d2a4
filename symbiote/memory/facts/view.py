"""Which of an audience's facts the model is shown. Only a bounded number of them are held in memory."""

import heapq
from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING

from symbiote.core.facts import Fact
from symbiote.memory import english
from symbiote.memory.facts import cues
from symbiote.memory.facts.finding import ESSENTIAL, OTHER, plain
from symbiote.memory.facts.index import FactIndex
from symbiote.memory.facts.rows import Kept, Ranking
from symbiote.memory.words import split

if TYPE_CHECKING:
    from symbiote.memory.facts.vectors import Vectors

MOST_IN_PROFILE, MOST_CHANGES, FEW = 40, 200, 300
MOST_MISFITS = 3
"""When so many facts have been too long for the room that is left, it counts as full."""
LINE, LABEL = 16, 28
"""The characters around a fact's text in the profile, and with a message."""
LOOSELY, FAIRLY, CLOSELY = 0.04, 0.2, 0.4
"""The cosines that facts need. The last is for a secret, and for a message whose answer is the same whoever asks."""
EVERYDAY = english.STOP.union(english.COMMON, english.SMALL_TALK)


class View:
    def __init__(self, index: FactIndex, audience: str) -> None:
        self.audience = audience
        self.vectors: Vectors | None = None
        newest = index.newest(audience, FEW + 1)
        self.newest = newest[0].seq if newest else 0
        """The number of the last fact to have come."""
        self._said: set[str] | None = set()
        """While the facts are few, the ids that a window must hold to show them all."""
        self._note_sources(newest)
        self._ranking = index.mark(Ranking, audience)
        self._subject = lru_cache(500)(_subject)  # It goes with the view, so that nothing forgotten stays in it.
        self._note_changes(index.newest_changes(audience, MOST_CHANGES)[::-1])
        self._leading = self._leaders(self._weightiest(index))

    def take(self, index: FactIndex, fresh: Sequence[Kept], gone: Collection[str]) -> None:
        """These have become current, in this order, and those are current no longer."""
        self.newest = fresh[-1].seq if fresh else self.newest
        self._note_sources(fresh)
        if gone or any(row.change for row in fresh):
            self._note_changes([row for row in (*self._changes, *fresh) if row.change and row.key not in gone])
        if gone and any(row.key in gone for row in self._leading):
            self._leading = self._leaders(self._weightiest(index))
        elif any(row.weight != OTHER for row in fresh):
            self._leading = self._leaders([*self._leading, *fresh])

    def is_all_shown(self, known: Container[str]) -> bool:
        """Whether it is certain that no fact could be added to the window."""
        return self._said is not None and all(map(known.__contains__, self._said))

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
        index: FactIndex,
        query: str,
        nearest: Sequence[tuple[int, float]],
        profile: Collection[str],
        known: Container[str],
        characters: int,
    ) -> list[Fact]:
        chosen: dict[str, Fact] = {}
        misfits = 0
        for row in self._candidates(index, query, nearest, profile):
            group, size = {}, 0
            for each in self._with_changes(row):
                if each.key not in chosen and not _is_shown(fact := each.fact, profile, known):
                    group[fact.id] = fact
                    size += len(fact.text) + LABEL + (len(f" by {fact.speaker}") if fact.speaker else 0)
            if size <= characters:
                characters -= size
                chosen |= group
            elif (misfits := misfits + 1) == MOST_MISFITS:
                break
        return list(chosen.values())

    def _candidates(
        self, index: FactIndex, query: str, nearest: Sequence[tuple[int, float]], profile: Collection[str]
    ) -> Iterator[Kept]:
        personal = cues.FOR_ME(plain(query))
        if personal:  # A chat's profile may be older than these.
            news = (row for row in self._leading if row.weight == ESSENTIAL or row.change)
            newest = max([row.seq for row in index.get(profile) if not row.retired], default=0)
            yield from islice((row for row in news if row.seq > newest), 5)
        for seq, cosine in nearest:
            if cosine < (LOOSELY if personal else CLOSELY):
                break
            if row := index.current(seq):
                least = FAIRLY if row.weight == OTHER else LOOSELY
                if cosine >= (least if personal and not row.fact.secret else CLOSELY):
                    yield row
            elif self.vectors:
                self.vectors.drop(seq)

    def _with_changes(self, row: Kept) -> list[Kept]:
        """A fact never goes without the latest changes that may outdate it."""
        fact = row.fact
        later = {
            each.seq: each
            for word in self._subject(fact.text, row.topics)
            for each in self._changes_about.get(word, ())
            if each.fact.at > fact.at and (fact.secret or not each.fact.secret)
        }
        return [*map(later.__getitem__, sorted(later)[-2:]), row] if later else [row]

    def _note_sources(self, rows: Sequence[Kept]) -> None:
        if self._said is not None:
            self._said.update(each for row in rows for each in _shown_by(row.fact))
            self._said = self._said if max(len(rows), len(self._said)) <= FEW else None

    def _note_changes(self, rows: list[Kept]) -> None:
        """The oldest first."""
        self._changes = rows[-MOST_CHANGES:]
        self._changes_about: dict[str, list[Kept]] = {}
        for row in self._changes:
            for word in self._subject(row.fact.text, row.topics):
                self._changes_about.setdefault(word, []).append(row)

    def _weightiest(self, index: FactIndex) -> list[Kept]:
        ranking = self._ranking or Ranking(self.audience, ())
        return index.weightiest(self.audience, ranking.ids, ranking.seq, MOST_IN_PROFILE)

    def _leaders(self, rows: Iterable[Kept]) -> list[Kept]:
        ranked = {each: place for place, each in enumerate(self._ranking.ids)} if self._ranking else {}
        ranked_at = self._ranking.seq if self._ranking else 0

        def order(row: Kept) -> tuple[int, int, float]:
            if row.seq > ranked_at and row.weight == ESSENTIAL:
                return -1, 0, -row.fact.at
            return ranked.get(row.key, len(ranked)), -row.weight, -row.fact.at

        fit = (row for row in rows if (row.weight != OTHER or row.key in ranked) and not row.fact.secret)
        return heapq.nsmallest(MOST_IN_PROFILE, fit, key=order)


def _is_shown(fact: Fact, profile: Collection[str], known: Container[str]) -> bool:
    return fact.id in profile or fact.id in known or all(map(known.__contains__, _shown_by(fact)))


def _shown_by(fact: Fact) -> Sequence[str]:
    """A sentence that was taken word for word shows wherever its messages do."""
    return fact.sources if fact.origin in ("chat", "import") else (fact.id,)


def _subject(text: str, topics: tuple[str, ...]) -> set[str]:
    words = {word[:6] for word in split(text) if word not in EVERYDAY}
    return words | {f"#{topic}" for topic in topics}
