"""What a channel is."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol, runtime_checkable

from symbiote.core.errors import SymbioteError
from symbiote.core.people import Chat
from symbiote.core.tools import ToolContext

LARGEST_FILE = 25 * 2**20
"""That comes with a message, or goes with a reply."""
FORWARDED = "[forwarded a message]"
"""In place of the text of a message that is only a forward. What was forwarded is given as quoted."""


@dataclass(frozen=True)
class File:
    name: str
    mime: str
    data: bytes
    voice: bool = False
    """Ogg/Opus, to be sent as a voice note."""
    seconds: float = 0
    incomplete: bool = False
    """A voice note that may not say all of its text, which must therefore go with it."""


@dataclass(frozen=True, kw_only=True)
class Outgoing:
    id: str
    """The same on every attempt, so that a service which can drop duplicates does."""
    chat: Chat
    text: str
    """Markdown, of any length. The channel converts and splits it."""
    files: tuple[File, ...] = ()
    reply_to: str = ""
    draft: str = ""
    """The key under which `working` showed this answer's draft, which it replaces."""
    approval: str = ""
    """The id of the approval that the text asks for."""
    for_job: bool = False
    """That approval can be given for a task."""
    once_only: bool = False
    """That approval cannot be given for later calls."""
    spoken: bool = False
    """It answers a voice note."""


@dataclass(frozen=True, kw_only=True)
class Attachment:
    name: str
    mime: str
    size: int
    download: Callable[[], Awaitable[bytes]]
    """Called only for admitted people, and only within the size limit."""
    voice: bool = False


@dataclass(frozen=True, kw_only=True)
class Incoming:
    """A message as a service gave it. The adapter has left out its own and those of bots."""

    id: str
    chat: Chat
    user_ids: tuple[str, ...]
    """Every form of the sender's id, as `Roster` writes them; the most lasting first."""
    name: str
    text: str
    addressed: bool = True
    """In a group, whether it mentions or replies to the agent."""
    group_id: str = ""
    """For a thread, the listed group that it belongs to."""
    group_title: str = ""
    """What the listed group is called, so that the owner can name it."""
    quoted: str = ""
    attachments: tuple[Attachment, ...] = ()
    reaction: bool = False
    """The text tells of a reaction, which the agent sees but does not answer."""
    unreadable: str = ""
    """Why the service withholds the content. A sender who addressed the agent gets this as the answer."""


@dataclass(frozen=True)
class Roster:
    owners: Sequence[str] = ()
    guests: Sequence[str] = ()
    groups: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Action:
    kind: Literal["react", "edit", "delete", "typing", "presence", "mark_read", "voice_members"]
    chat_id: str = ""
    message_id: str = ""
    value: str = ""
    """The emoji, the new text, or the presence: online, idle, busy or offline."""


@dataclass(frozen=True)
class ChannelStatus:
    state: Literal["connected", "connecting", "linking", "down"]
    detail: str = ""
    """The cause and the cure."""
    impaired: bool = False
    """Connected, yet part of it does not work."""


class Undeliverable(SymbioteError):
    """No later attempt can succeed."""


class Inbox(Protocol):
    async def __call__(self, message: Incoming) -> bool:
        """Returns once the message is on disk or dealt with; false if it was a stranger's, who must see no sign.

        A repeat does no harm, so an adapter that is unsure hands a message over again.
        """


class Channel(Protocol):
    """What the outbox needs."""

    def status(self) -> ChannelStatus: ...

    async def send(self, message: Outgoing) -> str:
        """Deliver it and return the service's id. The outbox tries again after any error but Undeliverable."""


class ChatService(Channel, Protocol):
    """A channel that holds a connection to a service. Its `ChannelType` builds it."""

    @property
    def roster(self) -> Roster: ...

    async def run(self, inbox: Inbox) -> None:
        """Connect and hand over messages until cancelled. If it ends or raises, it is run again after a pause."""

    async def working(self, chat: Chat, key: str, draft: str | None) -> None:
        """Called about once a second during a turn with the answer so far, and with None if no answer will come."""

    async def act(self, action: Action) -> str:
        """Do it and say how it went. Raises Undeliverable for what the service cannot do."""


@dataclass(frozen=True)
class LinkState:
    status: ChannelStatus
    qr: str = ""
    """What the QR code that waits to be scanned holds."""
    code: str = ""
    """The code that waits to be typed."""


@runtime_checkable
class Linkable(Protocol):
    """A chat service that joins an account as one of its devices."""

    def link_state(self) -> LinkState: ...

    async def pair(self, phone: str) -> None:
        """Ask for a code to type into that phone."""

    async def groups(self) -> dict[str, str]:
        """The names of the account's groups, by id."""


class Voice(Protocol):
    async def transcribe(self, audio: bytes) -> str:
        """Raises SymbioteError, with a short cause that any sender may be told."""

    async def speak(self, text: str, voice: str | None = None, speed: float = 1) -> File:
        """A voice note of a Markdown text. Raises SymbioteError."""


@dataclass(frozen=True)
class Recipient:
    chat: Chat
    name: str = ""
    """The contact's, if it was found by name."""
    here: bool = False
    """It is the chat that the call is made in."""
    hint: str = ""
    """For the model, should the send fail: what was taken for an id may have been meant as a name."""


class Messenger(Protocol):
    """How a tool reaches a channel."""

    def recipient(self, context: ToolContext, channel: str, to: str) -> Recipient:
        """The chat that an id or a contact's name means. The channel may be empty. Raises ToolError."""

    async def send(self, message: Outgoing, untrusted: bool = False) -> str: ...

    async def attach(self, session_id: str, call_id: str, file: File) -> None:
        """Keep a copy, which goes out with the running turn's reply. A repeat of the call adds nothing."""

    async def act(self, channel: str, action: Action) -> str: ...

    async def ask_peer(self, session_id: str, message: Outgoing, untrusted: bool) -> str:
        """Write from this session to another agent, and return its answer."""
