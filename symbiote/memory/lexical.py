"""The lexical score: 40% BM25 and 60% TF-IDF cosine, each scaled by its best hit."""

from collections.abc import Sequence
from math import hypot, log

from symbiote.memory.catalog import Catalog
from symbiote.memory.entry import Entry
from symbiote.memory.query import Query

K1, B = 1.5, 0.75


def lexical(catalog: Catalog, query: Query, entries: Sequence[Entry]) -> dict[Entry, float]:
    """Scores from 0 to 1 for the entries that hold one of the query's terms."""
    terms, rare = query.emphasis, query.rarities
    matching = [(entry, shared) for entry in entries if (shared := terms.keys() & entry.counts.keys())]
    if len(matching) < 2:
        return {entry: 1.0 for entry, _ in matching}
    counts = catalog.counts(set().union(*(entry.counts for entry, _ in matching)), query.audiences)
    top = log(1 + query.records) + 1
    idf = {term: top - log(1 + count) for term, count in counts.items()}
    scores = []
    for entry, shared in matching:
        damping = K1 * (1 - B + B * entry.length / query.mean_length)
        bm25 = dot = 0.0
        for term in shared:
            n = entry.counts[term]
            bm25 += rare[term] * n / (n + damping)
            dot += terms[term] * n * idf[term] ** 2
        scores.append((entry, bm25, dot / hypot(*[n * idf[term] for term, n in entry.counts.items()])))
    best_bm25 = max((bm25 for _, bm25, _ in scores))
    best_cosine = max((cosine for _, _, cosine in scores))
    return {entry: 0.4 * bm25 / best_bm25 + 0.6 * cosine / best_cosine for entry, bm25, cosine in scores}
