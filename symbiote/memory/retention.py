"""How firmly a record is held, its tier, and how associations fade."""

from symbiote.core.memory import Source

DAY = 86_400
HALF_LIFE = 30 * DAY
LASTING = 0.6
"""The retention from which a record is in the semantic tier."""
IMPORTANCE: dict[Source, float] = {"chat": 0.4, "import": 0.4, "comb": 0.9, "archival": 0.9}


def fading(seconds: float) -> float:
    return float(0.5 ** (max(seconds, 0) / HALF_LIFE))


def importance(source: Source, votes: int) -> float:
    return min(1.0, max(0.0, IMPORTANCE[source] + 0.2 * votes))


def retention(source: Source, votes: int, uses: int, idle: float) -> float:
    return 0.35 * importance(source, votes) + 0.30 * uses / (uses + 2) + 0.25 * fading(idle) + 0.10


def is_lasting(source: Source, votes: int, uses: int, idle: float) -> bool:
    return importance(source, votes) >= 0.8 or retention(source, votes, uses, idle) >= LASTING
