"""From a query to scored records: candidates, their lexical score, what they lend, and what each is worth."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from heapq import nlargest
from typing import get_args

from symbiote.core.memory import Source
from symbiote.memory.dates import closeness
from symbiote.memory.embeddings_fusion import fuse
from symbiote.memory.entry import ASKS, DATED, FEELING, ONLY_ASKS, PERSONAL, Entry
from symbiote.memory.index import Index
from symbiote.memory.lexical import lexical, rarity
from symbiote.memory.query import Query
from symbiote.memory.retention import DAY, importance, is_lasting, retention
from symbiote.memory.words import mark

DEPTH = 150
LENDERS = 40
LENT = {1: 0.4, 2: 0.3, -1: 0.3, -2: 0.15}
"""The share of a match's score that goes to the message so many places after it."""
ANSWER = 0.7
"""The share for the message right after a question."""

Scores = dict[Entry, float]


def search(index: Index, query: Query, k: int) -> list[tuple[Entry, float]]:
    return rank(index, query, candidates(index, query, max(DEPTH, k)), LENDERS)[:k]


def candidates(index: Index, query: Query, depth: int) -> list[Entry]:
    terms = query.emphasis()
    weights = {term: weight * rarity(query.counts[term], query.records) for term, weight in terms.items()}
    keys = index.postings.best(weights, query.audiences, depth, mark("source", query.source) if query.source else 0)
    if query.weights.date:
        sources = [query.source] if query.source else get_args(Source)
        for audience in query.audiences:
            for start, end in query.spans:
                keys += index.catalog.between(audience, sources, start, end, depth // 3)
    return index.catalog.entries(dict.fromkeys([*keys, *query.similar]))


def rank(index: Index, query: Query, entries: Sequence[Entry], lenders: int) -> list[tuple[Entry, float]]:
    """The best first, with scores from 0 to 1."""
    terms = query.emphasis()
    direct = lexical(index.catalog, query, terms, entries)
    if query.weights.date and query.spans:
        for entry in entries:
            if near := closeness(entry.row.at, query.spans):
                direct[entry] = direct.get(entry, 0) + 0.05 * near
    # `direct` holds the matches in their own right. A further signal adds to it here; a widening adds to `scores`.
    fuse(query, entries, direct)
    scores, lent_by = _lend(index, query, direct, lenders)
    _associate(index, query, direct, scores)
    talk = _conversations(query, terms, direct)
    scores = {
        entry: score * _worth(query, entry) * (1 + query.weights.conversation * talk.get(_sitting(entry), 0))
        for entry, score in scores.items()
        if entry.row.audience in query.audiences and query.source in (None, entry.row.source)
    }
    for entry, lender in lent_by.items():
        if entry in scores and entry not in direct and query.speakers.isdisjoint(entry.marks):
            scores[entry] = min(scores[entry], 0.95 * scores.get(lender, 0))
    ranked = sorted(scores.items(), key=lambda pair: (pair[1], pair[0].row.at, pair[0].row.key), reverse=True)
    return [(entry, score / ranked[0][1]) for entry, score in ranked if score > 0]


def _lend(index: Index, query: Query, direct: Scores, lenders: int) -> tuple[Scores, dict[Entry, Entry]]:
    """An answer seldom repeats the question's words. Also returns each neighbour's best lender."""
    scores, lent_by = dict(direct), dict[Entry, Entry]()
    if query.weights.neighbours:
        for lender in nlargest(lenders, direct, key=direct.__getitem__):
            for entry in index.catalog.around(lender.row, 2, 2):
                step = entry.row.position - lender.row.position
                share = ANSWER if step == 1 and lender.row.traits & ASKS else LENT[step]
                scores[entry] = scores.get(entry, 0) + query.weights.neighbours * share * direct[lender]
                lent_by.setdefault(entry, lender)
    return scores, lent_by


def _associate(index: Index, query: Query, direct: Scores, scores: Scores) -> None:
    for match in nlargest(3, direct, key=direct.__getitem__):
        if match.row.uses:
            ties = index.catalog.associates(match.row.key, query.now)
            for entry in index.catalog.entries(ties):
                scores[entry] = scores.get(entry, 0) + query.weights.associations * ties[entry.row.key] * direct[match]


def _sitting(entry: Entry) -> tuple[int, float]:
    return entry.row.thread, entry.row.at // DAY


def _conversations(query: Query, terms: Mapping[int, float], direct: Scores) -> dict[tuple[int, float], float]:
    """How much of the query each day of each conversation covers, from 0 to 1."""
    held: defaultdict[tuple[int, float], defaultdict[int, int]] = defaultdict(lambda: defaultdict(int))
    for entry in direct:
        for term in terms.keys() & entry.counts.keys():
            held[_sitting(entry)][term] += 1
    weights = {term: weight * rarity(query.counts[term], query.records) for term, weight in terms.items()}
    cover = {each: sum(weights[term] * n / (n + 0.5) for term, n in found.items()) for each, found in held.items()}
    best = max(cover.values(), default=1)
    return {each: value / best for each, value in cover.items()}


def _worth(query: Query, entry: Entry) -> float:
    """What a record's own traits multiply its score by."""
    row, weights = entry.row, query.weights
    worth = float((min(entry.length, 3 * query.mean_length) + 2) ** weights.length)
    if not query.speakers.isdisjoint(entry.marks):
        worth *= 1 + weights.speaker
    if query.spans:
        worth *= 1 + weights.date * closeness(row.at, query.spans)
    worth *= 1 + weights.statement * (bool(row.traits & PERSONAL) - bool(row.traits & ONLY_ASKS))
    worth *= 1 + weights.dated * bool(row.traits & DATED) + weights.feeling * bool(row.traits & FEELING)
    worth *= 1 + weights.importance * (importance(row.source, row.votes) - 0.4)
    idle = query.now - max(row.at, row.last_used)
    if is_lasting(row.source, row.votes, row.uses, idle):
        idle = 0
    return worth * (1 + weights.retention * retention(row.source, row.votes, row.uses, idle))
