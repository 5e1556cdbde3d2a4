"""Facts as the API and the command line give them."""

import asyncio
from datetime import UTC, datetime, timedelta

from typing_extensions import TypedDict

from symbiote.core.facts import Fact, Facts, Origin


class ShownFact(TypedDict):
    id: str
    text: str
    at: str
    origin: Origin
    conversation: str
    sources: list[str]
    secret: bool
    inProfile: bool


async def listing(facts: Facts, audience: str) -> list[ShownFact]:
    """The current ones, the newest first."""
    profile = {each.id for each in await facts.profile(audience)}
    shown = (_shown(each, each.id in profile) for each in await facts.current(audience))
    return await asyncio.to_thread(list, shown)


def _shown(fact: Fact, in_profile: bool) -> ShownFact:
    at = datetime.fromtimestamp(0, UTC) + timedelta(seconds=fact.at)
    return ShownFact(
        id=fact.id,
        text=fact.text,
        at=at.isoformat(timespec="seconds").replace("+00:00", "Z"),
        origin=fact.origin,
        conversation=fact.conversation,
        sources=list(fact.sources),
        secret=fact.secret,
        inProfile=in_profile,
    )
