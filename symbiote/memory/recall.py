"""What is worth showing unasked: the ranking behind an absolute gate, with later corrections."""

from collections.abc import Callable, Iterable

from symbiote.memory.corrections import corrections, is_later
from symbiote.memory.embeddings_fusion import paraphrase
from symbiote.memory.entry import BY_AGENT, ONLY_ASKS, Entry
from symbiote.memory.gate import Gate
from symbiote.memory.graph_hop import hops
from symbiote.memory.index import Index
from symbiote.memory.query import Query
from symbiote.memory.ranking import candidates, rank

MOST = 6
DEPTH = 24
FOLLOWED = 2
"""How many of the best facts are checked for corrections."""


def recall(index: Index, query: Query, in_window: Callable[[Entry], bool]) -> list[tuple[Entry, float]]:
    gate = Gate(query)
    if not gate.open and not query.similar:
        return []
    found = candidates(index, query, DEPTH)
    if len(found) >= DEPTH and sum(in_window(entry) or not gate.adds(entry) for entry in found) > len(found) * 2 / 3:
        found = candidates(index, query, 5 * DEPTH)
    relevant = {entry: value for entry in found if not in_window(entry) and (value := gate.relevance(entry))}
    relevant = {entry: value for entry, value in paraphrase(query, found) if not in_window(entry)} | relevant
    for question in [entry for entry in relevant if entry.row.traits & ONLY_ASKS][:MOST]:
        for answer in index.catalog.around(question.row, 0, 1):
            relevant.setdefault(answer, 0.9 * relevant[question])
    if not any(gate.adds(entry) for entry in relevant):
        return []
    ranked = rank(index, query, list(relevant), 0)
    useful = [(entry, score) for entry, score in ranked if entry in relevant and gate.adds(entry)]
    facts = _distinct(entry for entry, score in useful if score >= 0.35 * useful[0][1] and entry.row.votes > -2)
    chosen: dict[Entry, float] = {}
    for place, fact in enumerate(facts):
        chosen.setdefault(fact, relevant[fact])
        if place < FOLLOWED:
            for later in corrections(index, query, fact, facts):
                chosen.setdefault(later, relevant[fact])
    for fact in facts[:FOLLOWED] if len(chosen) < MOST else ():
        for linked in hops(index, query, fact):
            chosen.setdefault(linked, relevant[fact])
    return [(entry, value) for entry, value in list(chosen.items())[:MOST] if not in_window(entry)]


def _distinct(entries: Iterable[Entry]) -> list[Entry]:
    """The first few, with near-identical texts once. Two that differ in a name or a number are two facts."""
    kept: list[Entry] = []
    for entry in entries:
        for place, other in enumerate(kept):
            shared = len(entry.counts.keys() & other.counts.keys())
            fewer, more = sorted((len(entry.counts), len(other.counts)))
            if shared == fewer and shared >= 0.85 * more:
                if is_later(entry, other) and entry.row.traits & BY_AGENT <= other.row.traits & BY_AGENT:
                    kept[place] = entry
                break
        else:
            if len(kept) == 2 * MOST:
                break
            kept.append(entry)
    return kept
