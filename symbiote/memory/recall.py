"""What is worth showing unasked: the ranking behind an absolute gate, with later corrections."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from math import log

from symbiote.memory.embeddings_fusion import paraphrase
from symbiote.memory.entry import ASKS, BY_AGENT, CORRECTION, CORRECTS, ONLY_ASKS, Entry
from symbiote.memory.graph_hop import hops
from symbiote.memory.index import Index
from symbiote.memory.query import Query, plainness
from symbiote.memory.ranking import candidates, rank

MOST = 6
DEPTH = 24
FOLLOWED = 2
"""How many of the best facts are checked for corrections."""
SOON = 900
"""Seconds within which "actually, it is…" in a new chat is taken to refer to a fact."""


def telling(term: int, count: int, records: int) -> float:
    """How much it says that a record holds this term, from 0 to 1, on one scale for stores of any size."""
    return plainness().get(term, 1.0) * min(1.0, log((records + 100) / max(count, 1)) / log(40))


class Gate:
    """Judges a record by what it shares with the query, and never by how the others did."""

    def __init__(self, query: Query) -> None:
        self._words = [(word, telling(word.terms[0], word.count, query.records)) for word in query.words]
        self._total = sum(weight for _, weight in self._words)
        self._terms = {term for word in query.words for term in word.terms}
        self._owned = {word for before, word in pairwise(query.spelled) if before in ("my", "our")}
        self._asks = "?" in query.text
        self.open = sum(weight for word, weight in self._words if word.count or word.speaker) >= 0.6

    def relevance(self, entry: Entry) -> float:
        """From 0 to 1, where 0 is not relevant."""
        evidence, shared, owned = 0.0, 0, False
        for word, weight in self._words:
            if weight and (not entry.counts.keys().isdisjoint(word.terms) or word.speaker in entry.marks):
                evidence += weight
                shared += 1
                owned |= weight > 0.6 and word.text in self._owned
        if evidence < 0.6:
            return 0
        cover = evidence / self._total
        if (
            (cover > 0.55 and (evidence > 0.8 or cover > 0.9))
            or (owned and self._asks and cover >= 0.4)
            or (evidence >= 1.6 and max(cover, shared / (len(entry.counts) + 1)) >= 0.3)
            or evidence >= 3.5
        ):
            return max(cover, min(1.0, evidence / 4))
        return 0

    def adds(self, entry: Entry) -> bool:
        """Whether it says anything that the query does not."""
        plain = plainness()
        least = 1.0 if entry.row.traits & BY_AGENT else 0.1
        news = any(term not in self._terms and plain.get(term, 1.0) >= least for term in entry.counts)
        return news and not entry.row.traits & ONLY_ASKS


def recall(index: Index, query: Query, in_window: Callable[[Entry], bool]) -> list[tuple[Entry, float]]:
    gate = Gate(query)
    if not gate.open and not query.similar:
        return []
    found = candidates(index, query, DEPTH)
    if len(found) >= DEPTH and sum(in_window(entry) or not gate.adds(entry) for entry in found) > len(found) * 2 / 3:
        found = candidates(index, query, 5 * DEPTH)
    relevant = {entry: value for entry in found if not in_window(entry) and (value := gate.relevance(entry))}
    relevant = {entry: value for entry, value in paraphrase(query, found) if not in_window(entry)} | relevant
    for question in [entry for entry in relevant if entry.row.traits & ASKS][:MOST]:
        for answer in index.catalog.around(question.row, 0, 1):
            relevant.setdefault(answer, 0.9 * relevant[question])
    if not any(gate.adds(entry) for entry in relevant):
        return []
    ranked = rank(index, query, list(relevant), MOST)
    useful = [(entry, score) for entry, score in ranked if entry in relevant and gate.adds(entry)]
    facts = _distinct(entry for entry, score in useful if score >= 0.35 * useful[0][1] and entry.row.votes > -2)
    chosen: dict[Entry, float] = {}
    for place, fact in enumerate(facts):
        chosen.setdefault(fact, relevant[fact])
        if place < FOLLOWED:
            for later in _corrections(index, query, fact, facts):
                chosen.setdefault(later, relevant[fact])
            for linked in hops(index, query, fact):
                chosen.setdefault(linked, relevant[fact])
    return [(entry, value) for entry, value in list(chosen.items())[:MOST] if not in_window(entry)]


def _distinct(entries: Iterable[Entry]) -> list[Entry]:
    """The first few, with near-identical texts once. The newest stands for them, as one word may have changed."""
    kept: list[Entry] = []
    for entry in entries:
        for place, other in enumerate(kept):
            shared = len(entry.counts.keys() & other.counts.keys())
            if shared >= 0.85 * max(len(entry.counts), len(other.counts)):
                if _is_later(entry, other) and entry.row.traits & BY_AGENT <= other.row.traits & BY_AGENT:
                    kept[place] = entry
                break
        else:
            if len(kept) == 2 * MOST:
                break
            kept.append(entry)
    return kept


def _is_later(entry: Entry, other: Entry) -> bool:
    return (entry.row.at, entry.row.key) > (other.row.at, other.row.key)


def _corrections(index: Index, query: Query, fact: Entry, others: Iterable[Entry]) -> list[Entry]:
    """The last two things that people said later to change the fact, the newest first."""
    catalog, row = index.catalog, fact.row
    counts = catalog.counts([CORRECTION, *list(fact.counts)[:60]], query.audiences)
    any_marked = counts.pop(CORRECTION)
    weights = {term: telling(term, count, query.records) for term, count in counts.items()}
    total = sum(weights.values())

    def shared(entry: Entry) -> float:
        return sum(weights[term] for term in weights.keys() & entry.counts.keys())

    found = {entry for entry in others if shared(entry) >= max(1.5, 0.5 * total)}
    if any_marked:
        rarest = {term: weights[term] for term in sorted(weights, key=counts.__getitem__) if weights[term] > 0.6}
        for entry in catalog.entries(
            index.postings.best(dict(list(rarest.items())[:8]), query.audiences, 8, CORRECTION)
        ):
            if shared(entry) >= max(0.9, 0.2 * min(total, entry.length)):
                found.add(entry)
        for near in [fact, *found]:
            found.update(entry for entry in catalog.around(near.row, 0, 4) if entry.row.traits & CORRECTS)
        for entry in catalog.entries(catalog.between(row.audience, ["chat"], row.at, row.at + SOON, 8)):
            if entry.row.traits & CORRECTS and entry.row.position == 0 and entry.length <= 4:
                found.add(entry)
    later = [
        entry
        for entry in found
        if _is_later(entry, fact)
        and not entry.row.traits & (BY_AGENT | ONLY_ASKS)
        and not entry.counts.keys() <= fact.counts.keys()
    ]
    return sorted(later, key=lambda entry: (entry.row.at, entry.row.key), reverse=True)[:2]
