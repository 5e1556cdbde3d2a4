"""What people said later to change a fact."""

from collections.abc import Iterable

from symbiote.memory.entry import BY_AGENT, CORRECTION, CORRECTS, ONLY_ASKS, Entry
from symbiote.memory.gate import telling
from symbiote.memory.index import Index
from symbiote.memory.query import Query, plainness

SOON = 900
"""Seconds within which "actually, it is…" in a new chat is taken to refer to a fact."""


def is_later(entry: Entry, other: Entry) -> bool:
    return (entry.row.at, entry.row.key) > (other.row.at, other.row.key)


def _subjects(entry: Entry) -> int:
    """A correction that names few things leans on what was said before it."""
    plain = plainness()
    return sum(term not in plain for term in entry.counts)


def corrections(index: Index, query: Query, fact: Entry, others: Iterable[Entry]) -> list[Entry]:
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
            index.postings.best(dict(list(rarest.items())[:6]), query.audiences, 8, CORRECTION)
        ):
            if shared(entry) >= max(0.9, 0.2 * min(total, entry.length)):
                found.add(entry)
        for near in [fact, *found]:
            for entry in catalog.around(near.row, 0, 4):
                if entry.row.traits & CORRECTS and (_subjects(entry) <= 6 or shared(entry) > 0.6):
                    found.add(entry)
        for entry in catalog.entries(catalog.between(row.audience, ["chat"], row.at, row.at + SOON, 8)):
            if entry.row.traits & CORRECTS and entry.row.position == 0 and _subjects(entry) <= 2:
                found.add(entry)
    later = [
        entry
        for entry in found
        if is_later(entry, fact)
        and not entry.row.traits & (BY_AGENT | ONLY_ASKS)
        and not entry.counts.keys() <= fact.counts.keys()
    ]
    return sorted(later, key=lambda entry: (entry.row.at, entry.row.key), reverse=True)[:2]
