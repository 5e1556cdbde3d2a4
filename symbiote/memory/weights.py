"""How much each signal counts, in each of the five attention modes."""

from collections.abc import Collection, Set
from dataclasses import dataclass

from symbiote.core.memory import Mode
from symbiote.memory.entry import FEELING_WORDS


@dataclass(frozen=True)
class Weights:
    """Zero switches a signal off."""

    common: float = 0.25
    """What an everyday word of the query loses."""
    neighbours: float = 1.0
    passage: float = 2.0
    answer: float = 0.3
    speaker: float = 1.5
    conversation: float = 1.0
    date: float = 2.0
    length: float = 0.1
    question: float = 0.2
    """What a message that only asks loses."""
    names: float = 0.25
    dated: float = 0.2
    feeling: float = 0.0
    importance: float = 0.5
    retention: float = 0.1
    associations: float = 0.6


MODES: dict[Mode, Weights] = {
    "standard": Weights(),
    "semantic": Weights(conversation=1.5, associations=1.2),
    "temporal": Weights(dated=0.6, date=3.0, retention=0.3),
    "importance": Weights(importance=1.5, retention=0.3),
    "emotional": Weights(feeling=0.3),
}
_CUES: dict[Mode, Set[str]] = {
    "temporal": {"when", "ago", "latest", "recently", "yesterday", "date", "wann", "quand", "cuándo", "когда"},
    "emotional": FEELING_WORDS,
    "importance": {"important", "critical", "crucial", "essential", "priority", "priorities", "urgent"},
    "semantic": {"why", "explain", "related", "similar", "overview", "summarize", "summarise"},
}


def mode_of(words: Collection[str]) -> Mode:
    return next((mode for mode, cues in _CUES.items() if not cues.isdisjoint(words)), "standard")
