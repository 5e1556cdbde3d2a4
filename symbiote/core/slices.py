"""State that tools keep, for a session or for a user. Below the SDK, a slice's value is JSON text."""

from dataclasses import dataclass
from typing import Literal

Scope = Literal["session", "user"]
LARGEST_SLICE = 1_000_000


@dataclass(frozen=True, order=True)
class SliceSpec:
    name: str
    scope: Scope


@dataclass(frozen=True)
class SliceKey:
    agent: str
    name: str
    scope: Scope
    holder: str
    """The session's id, or the user's."""

    def __str__(self) -> str:
        return f"{self.agent}/{self.name}/{self.scope}/{self.holder}"


@dataclass(frozen=True)
class Change:
    """A slice's new value. It counts from the moment that the event which holds it is in the journal."""

    id: str
    name: str
    value: str
