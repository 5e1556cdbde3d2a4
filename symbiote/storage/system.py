"""The system table. Its kinds of row are all declared here, so that whoever opens it can read every line."""

from dataclasses import dataclass, field
from typing import Protocol

from symbiote.core.people import Person
from symbiote.storage.interface import Row, Storage, Table


@dataclass
class Token(Row, name="token"):
    """The key is the token's SHA-256."""

    person: Person
    expires: float | None = None
    agent: str = ""
    """The one agent that it reaches, if it is limited to one."""


@dataclass
class Admitted(Row, name="admitted"):
    """A guest's account. The key is "channel:id"."""

    who: str
    linked: str
    """The name that makes several accounts and tokens one guest, if any."""
    aliases: tuple[str, ...] = ()
    """The keys of the account's other forms."""


@dataclass
class Seen(Row, name="seen"):
    """An account or a listed group that has been heard. The key is "channel:id"."""

    who: str
    """The name or title that it had at first."""
    chat_id: str = ""
    """The account's private chat."""


@dataclass
class Retired(Row, name="retired"):
    """How many guests have had the name that is the key, and lost their last token or account."""

    count: int


@dataclass
class AccessRequest(Row, name="knock"):
    """A stranger who wrote. The key is "channel:id"."""

    who: str
    told: bool = False
    dismissed: bool = False


@dataclass
class Announced(Row, name="announced"):
    """When the owner was last told of things of the kind that the key names."""

    times: tuple[float, ...]


@dataclass
class Block(Row, name="block"):
    """A block of core memory."""

    audience: str
    label: str
    text: str
    sources: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The calls that wrote each line, by the line's hash. Format 1 recorded none."""


@dataclass
class Forget(Row, name="forget"):
    """Forgetting that has begun: an `Erasure`."""

    ids: tuple[str, ...]
    trimmed: tuple[str, ...] = ()
    audience: str = ""
    words: str = ""
    everywhere: bool = False
    deleted_chat: str = ""


@dataclass
class Rewritten(Row, name="rewritten"):
    """When something was last forgotten from the session that the key names."""


@dataclass
class Permit(Row, name="permit"):
    """A widened approval: for one session, or with none, for always."""

    what: str
    session_id: str


@dataclass
class Label(Row, name="label"):
    """An untrusted file. The key is its path, percent-encoded; the identity finds it again after a move."""

    identity: str


@dataclass
class Exposure(Row, name="exposure"):
    """Files changed from this time on, in nanoseconds, are untrusted until a scan has labelled them one by one."""

    since: int


@dataclass
class Room(Row, name="room"):
    description: str
    webhook: str = ""


@dataclass
class Title(Row, name="title"):
    """The key is the session's id."""

    text: str


@dataclass
class Rating(Row, name="rating"):
    """How a person last marked the memory whose id is the key."""

    helpful: bool


class System(Table, Protocol):
    """The table of these rows, as a type to ask the daemon for."""


def open_system(storage: Storage) -> System:
    return storage.table("system")
