"""Widens recall by one hop: from a fact, through an entity that it names, to the rest of the answer."""

from collections.abc import Iterator

from symbiote.memory.entities import entities
from symbiote.memory.entry import ONLY_ASKS, Entry
from symbiote.memory.index import Index
from symbiote.memory.query import Query, plainness
from symbiote.memory.words import mark, terms

MOST_NAMES = 3
MOST_MISSING = 3
MOST_HOPS = 3


def hops(index: Index, query: Query, fact: Entry) -> Iterator[Entry]:
    """Records that share an entity with the fact, and hold most of what the query asks beyond it."""
    plain = plainness()
    missing = [
        word
        for word in query.words
        if plain.get(word.terms[0], 1) and not word.speaker and fact.counts.keys().isdisjoint(word.terms)
    ]
    wanted = {term: 1.0 for word in missing if word.count for term in word.terms}
    if not wanted or len(missing) > MOST_MISSING:
        return
    asked = {term for word in query.words for term in word.terms}
    for name in list(entities(index.record(fact.row.key).text).values())[:MOST_NAMES]:
        parts = terms(name)
        if not parts or not asked.isdisjoint(parts):
            continue
        speaker = mark("speaker", name.casefold())
        if index.catalog.counts([speaker], query.audiences)[speaker]:  # those in the chat are addressed all the time
            continue
        weights = wanted | dict.fromkeys(parts, 1.0)
        for entry in index.catalog.entries(index.postings.best(weights, query.audiences, MOST_HOPS)):
            held = sum(not entry.counts.keys().isdisjoint(word.terms) for word in missing)
            useful = not entry.row.traits & ONLY_ASKS and entry.row.votes > -2
            if useful and 2 * held > len(missing) and entry.counts.keys() >= set(parts):
                yield entry
