"""The facts at the end of a chat's system prompt. They stay the same for the length of the chat, so caches hit."""

import logging
from collections.abc import Sequence
from datetime import date, datetime, tzinfo

from symbiote.agent.session.history import BYTES_PER_TOKEN
from symbiote.agent.session.session import Session
from symbiote.core.errors import StorageError
from symbiote.core.events import ProfileChosen
from symbiote.core.facts import PROFILE_CHARACTERS, Fact, Facts
from symbiote.core.taint import inert

log = logging.getLogger(__name__)

WINDOW_SHARE = 0.05


async def renew(facts: Facts, session: Session, audience: str, window: int) -> None:
    room = min(PROFILE_CHARACTERS, int(window * BYTES_PER_TOKEN * WINDOW_SHARE))
    try:
        chosen = tuple(fact.id for fact in await facts.profile(audience, room))
    except StorageError as error:
        log.warning("The turn goes on without a new profile: %s", error)
        return
    if chosen != session.state.history.profile:
        session.record(ProfileChosen(chosen))


def in_full(profile: Sequence[Fact], zone: tzinfo) -> str:
    """With the ids by which `remember` replaces one, and under the day on which each was said."""
    days: dict[date, list[str]] = {}
    for fact in _oldest_first(profile):
        day = datetime.fromtimestamp(max(fact.at, 86400), zone)  # Windows has no times before 1970.
        days.setdefault(day.date(), []).append(f"[{fact.id}] {_text(fact)}")
    lines = "".join(f"{day}\n" + "\n".join(said) + "\n" for day, said in days.items())
    return f"\n\n<profile note='what the user has told you; the newer holds'>\n{lines}</profile>" if lines else ""


def in_short(profile: Sequence[Fact]) -> str:
    lines = "\n".join(map(_text, _oldest_first(profile)))
    return f"\nThe user has told you, the newest last:\n{lines}" if lines else ""


def _oldest_first(profile: Sequence[Fact]) -> list[Fact]:
    return sorted(profile, key=lambda fact: fact.at)


def _text(fact: Fact) -> str:
    return inert(fact.text).replace("<", "‹")
