"""The one kind of message that starts work."""

import re
import secrets
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal

from symbiote.core.errors import Invalid
from symbiote.core.messages import Image
from symbiote.core.people import Chat, Person

SESSION_ID = r"[A-Za-z0-9_:@-][A-Za-z0-9_.:@-]{0,127}"
Source = Literal["person", "overheard", "parent", "child", "notice", "task", "heartbeat", "program"]


class Priority(IntEnum):
    INTERRUPT = 0
    OWNER = 1
    NORMAL = 2
    REACTION = 3
    BACKGROUND = 4


def new_id() -> str:
    return secrets.token_hex(8)


def check_session_id(value: str) -> str:
    if not re.fullmatch(SESSION_ID, value):
        raise Invalid("A session id is 1 to 128 letters, digits and -_.:@, and does not start with a dot.")
    return value


@dataclass(frozen=True, kw_only=True)
class Inbound:
    session_id: str
    text: str
    sender: Person
    chat: Chat
    id: str = field(default_factory=new_id)
    """Unique within the session. A message whose id was seen before starts nothing."""
    images: tuple[Image, ...] = ()
    source: Source = "person"
    """What is overheard, such as a group's talk, and a notice, which is sent to the chat as written, start no turn.

    The model is shown both with the next one. A heartbeat starts with an empty history.
    """
    agent: str = ""
    """The named agent that it is for. A session's first message settles that for all the others."""
    origin: str = ""
    """The session that wrote it, if an agent did."""
    untrusted: bool = False
    """It was written in a tainted context."""
    links: tuple[str, ...] = ()
    """The URLs in an untrusted text that no model composed."""
    lineage: tuple[str, ...] = ()
    """For a sub-agent, the sessions above it; the last is its parent."""
    hops: int = 0
    """How many messages between agents led to it."""
    guidance: str = ""
    """A client's system message, which holds for this turn and never becomes a memory."""
    earlier: str = ""
    """What a client says came before, in a conversation that this session has not seen. It is no memory either."""
    max_steps: int | None = None
    recall_since: float | None = None
    """In place of what is relevant, all that was said from this time on is recalled."""
    quoted: str = ""
    """The message that it replies to."""
    spoken: bool = False
    bursty: bool = False
    """It comes from a place where people send a thought in several messages."""

    @property
    def by_person(self) -> bool:
        return self.source == "person"

    @property
    def audience(self) -> str:
        return self.chat.audience(self.sender)

    @property
    def priority(self) -> Priority:
        if not self.by_person:
            return {"overheard": Priority.REACTION, "heartbeat": Priority.BACKGROUND}.get(self.source, Priority.NORMAL)
        return Priority.OWNER if self.sender.is_owner else Priority.NORMAL
