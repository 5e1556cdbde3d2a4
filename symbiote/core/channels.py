"""What a channel is."""

from dataclasses import dataclass
from typing import Literal, Protocol

from symbiote.core.errors import SymbioteError
from symbiote.core.people import Chat


@dataclass(frozen=True, kw_only=True)
class Outgoing:
    id: str
    """The same on every attempt, so that a service which can drop duplicates does."""
    chat: Chat
    text: str
    approval: str = ""
    """The id of the approval that the text asks for."""


@dataclass(frozen=True)
class ChannelStatus:
    state: Literal["connected", "connecting", "down"]
    detail: str = ""


class Undeliverable(SymbioteError):
    """No later attempt can succeed."""


class Channel(Protocol):
    def status(self) -> ChannelStatus: ...

    async def send(self, message: Outgoing) -> None:
        """Deliver it. The outbox tries again after any error but Undeliverable."""
