"""What is worth showing unasked: the ranking behind an absolute gate, with later corrections."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import islice
from math import ceil
from typing import NamedTuple

from symbiote.memory.corrections import corrections, is_later
from symbiote.memory.embeddings_fusion import paraphrase
from symbiote.memory.entry import BY_AGENT, ONLY_ASKS, Entry
from symbiote.memory.gate import Gate
from symbiote.memory.index import Index
from symbiote.memory.query import Query
from symbiote.memory.ranking import candidates, rank


class Breadth(NamedTuple):
    depth: int
    """How many candidates are scored."""
    lenders: int
    most: int
    least_score: float
    """As a share of the best."""


NARROW = Breadth(depth=24, lenders=0, most=6, least_score=0.35)
WIDE = Breadth(depth=60, lenders=16, most=32, least_score=0.02)
"""For a question about the past, whose answer may be spread over many days and share few words with it."""
LEADING = 6
"""After so many, a short record goes before a long one of about the same score, as it leaves more room."""
FOLLOWED = 2
"""For so many of the best, corrections are sought in every chat. For the rest, in the talk that follows them."""


class Found(NamedTuple):
    entry: Entry
    score: float
    corrects: bool


def recall(index: Index, query: Query, in_window: Callable[[Entry], bool]) -> list[Found]:
    """The best first, each followed by its corrections."""
    gate = Gate(query)
    if not gate.open and not query.similar:
        return []
    relevant = {} if gate.asks_of_speaker else _relevant(index, query, gate, in_window)
    if gate.asks_of_speaker or (relevant and gate.looks_back(relevant)):
        breadth, found = WIDE, list(dict.fromkeys([*relevant, *_wide_candidates(index, query, gate)]))
        query.weights = replace(query.weights, associations=0)  # They would repeat the answer to an earlier question.
    elif relevant:
        breadth, found = NARROW, list(relevant)
    else:
        return []
    useful = {
        entry: score
        for entry, score in rank(index, query, found, breadth.lenders)
        if entry.row.votes > -2
        and not in_window(entry)
        and (entry in relevant or (breadth is WIDE and gate.informs(entry)))
        and gate.adds(entry)
    }
    least = breadth.least_score * max(useful.values(), default=0)
    ranked = [entry for entry, score in useful.items() if score >= least]
    ranked[LEADING:] = sorted(ranked[LEADING:], key=lambda entry: -useful[entry] / (entry.length + 3) ** 0.25)
    best = _distinct(ranked, breadth.most)
    chosen: dict[Entry, Found] = {}
    for place, entry in enumerate(best):
        if entry in chosen:
            continue
        chosen[entry] = Found(entry, useful[entry], False)
        for later in corrections(index, query, entry, best, everywhere=place < FOLLOWED):
            if not in_window(later):
                chosen.setdefault(later, Found(later, useful[entry], True))
    return list(chosen.values())


def _relevant(index: Index, query: Query, gate: Gate, in_window: Callable[[Entry], bool]) -> dict[Entry, float]:
    """Those that pass the gate, and the answers to questions that do. Empty if none of them says anything new."""
    found = candidates(index, query, NARROW.depth)
    useful = (entry for entry in found if not in_window(entry) and gate.adds(entry))
    third = ceil(len(found) / 3)
    if len(found) >= NARROW.depth and len(list(islice(useful, third))) < third:
        found = candidates(index, query, 5 * NARROW.depth)
    relevant = {entry: value for entry in found if not in_window(entry) and (value := gate.relevance(entry))}
    relevant = {entry: value for entry, value in paraphrase(query, found) if not in_window(entry)} | relevant
    for question in [entry for entry in relevant if entry.row.traits & ONLY_ASKS][: NARROW.most]:
        for answer in index.catalog.around(question.row, 0, 1):
            relevant.setdefault(answer, 0.9 * relevant[question])
    return relevant if any(gate.adds(entry) for entry in relevant) else {}


def _wide_candidates(index: Index, query: Query, gate: Gate) -> list[Entry]:
    """Earlier questions match a question best. Those that led to nothing must not crowd out the rest."""

    def is_dead_end(entry: Entry) -> bool:
        asked = entry.row.source == "chat" and entry.row.traits & ONLY_ASKS
        return bool(asked) and not any(map(gate.informs, index.catalog.around(entry.row, 0, 1)))

    found = candidates(index, query, WIDE.depth)
    if (wasted := sum(map(is_dead_end, found))) > WIDE.depth / 10:
        found = candidates(index, query, WIDE.depth + wasted)
    return [entry for entry in found if not is_dead_end(entry)]


def _distinct(entries: Iterable[Entry], most: int) -> list[Entry]:
    """The first few, with near-identical texts once. Two that differ in a name or a number are two facts."""
    kept: list[Entry] = []
    for entry in entries:
        own = entry.counts.keys()
        for place, other in enumerate(kept):
            theirs = other.counts.keys()
            if (own <= theirs or theirs <= own) and min(len(own), len(theirs)) >= 0.85 * max(len(own), len(theirs)):
                if is_later(entry, other) and entry.row.traits & BY_AGENT <= other.row.traits & BY_AGENT:
                    kept[place] = entry
                break
        else:
            if len(kept) == most:
                break
            kept.append(entry)
    return kept
