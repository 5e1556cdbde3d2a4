"""What the spend journals hold, and its sums."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from symbiote.core.events import Event
from symbiote.core.models import Usage


@dataclass(kw_only=True)
class Booked(Event, name="spend.booked"):
    until: float
    """The end of the owner's day as it stood when this was booked. A later change of zone does not move it."""


@dataclass(kw_only=True)
class Spent(Booked, name="spend.request"):
    id: str
    model: str
    session: str
    cause: str
    usage: Usage
    usd: float
    unpriced: bool = False
    for_guest: bool = False
    provisional: bool = False
    """Written before the request leaves. It stands unless a later record has the same id."""
    messages: str = ""
    """The mark of the chat whose tokens the service counted in `usage`."""


@dataclass(kw_only=True)
class Warned(Booked, name="spend.warned"):
    percent: int
    cap: float


@dataclass(kw_only=True)
class Refused(Booked, name="spend.refused"):
    usd: float
    """The most that the request could have cost."""
    for_guest: bool
    """It was the guests' share that had no room."""


@dataclass
class Totals:
    usd: float = 0.0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    requests: int = 0

    def add(self, spent: Spent) -> None:
        self.usd = round(self.usd + spent.usd, 10)
        self.input_tokens += spent.usage.input_tokens
        self.output_tokens += spent.usage.output_tokens
        self.cached_tokens += spent.usage.cached_tokens
        self.requests += 1


def billed(events: Iterable[Event]) -> Iterator[Spent]:
    """The last word on each request that used anything."""
    unsettled: dict[str, Spent] = {}
    for event in events:
        if not isinstance(event, Spent):
            continue
        if event.provisional:
            unsettled[event.id] = event
        else:
            unsettled.pop(event.id, None)
            if event.usage != Usage():
                yield event
    yield from unsettled.values()
