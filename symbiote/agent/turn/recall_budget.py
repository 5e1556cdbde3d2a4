"""How the profile, facts and passages share the one budget for memory."""

import re
from collections.abc import Sequence

from symbiote.agent.session.rendering import as_memories
from symbiote.core.events import Recalled
from symbiote.core.facts import Fact
from symbiote.core.memory import Hit, Record, label
from symbiote.core.recalled import LATER, Correction, size, within
from symbiote.core.text import shorten

LONGEST_LINE = 500
IN_FULL, LONGEST_FURTHER_LINE = 6, 300
"""Passages after the best few are cut shorter."""
PROFILE_LINE = 26
"""About the bytes of a fact's id and date."""
MARKUP = len(as_memories([Recalled("", "", "")]))
_WORD = re.compile(r"\w+")


def share(
    budget: int, profile: Sequence[Fact], facts: Sequence[Fact], hits: Sequence[Hit], now: float
) -> tuple[list[Recalled], list[Recalled]]:
    """The lines of facts and of passages. The profile counts for up to half of the budget, and facts come next."""
    room = budget - min(budget // 2, sum([len(fact.text.encode()) + PROFILE_LINE for fact in profile])) - MARKUP
    kept_for_passages = min(room // 4, sum(len(hit.record.text) for hit in hits))
    told = within(room - kept_for_passages, [_fact_line(fact, now) for fact in facts])
    told_ids = {line.id for line in told}
    shown = [*profile, *(fact for fact in facts if fact.id in told_ids)]
    passages = [
        line_of(
            hit.record,
            now,
            LATER if isinstance(hit, Correction) else "",
            LONGEST_LINE if place < IN_FULL else LONGEST_FURTHER_LINE,
        )
        for place, hit in enumerate(hits)
        if not _only_repeats(hit.record, shown)
    ]
    return told, within(room - sum(map(size, told)), passages)


def line_of(record: Record, now: float, remark: str = "", longest: int = LONGEST_LINE) -> Recalled:
    return Recalled(record.id, label(record, None, now) + remark, shorten(record.text, longest), record.untrusted)


def _fact_line(fact: Fact, now: float) -> Recalled:
    return Recalled(fact.id, fact.label(now), shorten(fact.text, LONGEST_LINE), fact.untrusted)


def _only_repeats(record: Record, facts: Sequence[Fact]) -> bool:
    own = " ".join([fact.text for fact in facts if record.id in fact.sources or fact.text == record.text])
    return bool(own) and set(_WORD.findall(record.text.lower())) <= set(_WORD.findall(own.lower()))
