"""How nearness in meaning counts in the ranking, and when it is enough for recall."""

from collections.abc import Sequence

from symbiote.memory.entry import Entry
from symbiote.memory.query import Query, plainness

WEIGHT = 1.0
"""What the nearest record gains, where the best match in words has 1."""
UNRELATED = 0.2
PARAPHRASE = 0.38


def fuse(query: Query, entries: Sequence[Entry], scores: dict[Entry, float]) -> None:
    """Add to each score by where its cosine lies between the least and the best of the nearest."""
    if not query.similar:
        return
    best, cosines = max(query.similar.values()), query.similar.values()
    floor = max(UNRELATED, min(cosines)) if len(cosines) > 20 else UNRELATED
    for entry in entries:
        if (cosine := query.similar.get(entry.row.key, 0)) > floor:
            scores[entry] = scores.get(entry, 0) + WEIGHT * (cosine - floor) / (best - floor)


def paraphrase(query: Query, entries: Sequence[Entry]) -> list[tuple[Entry, float]]:
    """Those that are relevant even if they share no word with the query. Small talk resembles only small talk."""
    if not query.similar or not any(plainness().get(word.terms[0], 1) for word in query.words):
        return []
    near = [(entry, query.similar.get(entry.row.key, 0)) for entry in entries]
    return [(entry, min(1, cosine)) for entry, cosine in near if cosine >= PARAPHRASE]
