"""What must outlast a restart: how far we have read, and what is still open. It holds ids, never text."""

from dataclasses import dataclass

from symbiote.storage.interface import Row

TABLE = "channels/matrix"


@dataclass
class Position(Row, name="matrix.position"):
    """By the agent's account. Everything before the token is on disk."""

    token: str
    rooms: tuple[str, ...]
    """Those that the agent was in by then. Any other is read from its invitation on."""


@dataclass
class Invitation(Row, name="matrix.invitation"):
    """By room. The server tells of it only once, and its sender may be admitted later."""

    sender: str


@dataclass
class Locked(Row, name="matrix.locked"):
    """By event: a message whose key has not come."""

    room: str
    since: float


@dataclass
class Waiting(Row, name="matrix.waiting"):
    """By event, oldest first: a message that the inbox has yet to take."""

    room: str
