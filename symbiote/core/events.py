"""What a session's journal holds. History, live streams and recovery are all views of these."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from symbiote.core.inbound import Inbound, NoticeKind
from symbiote.core.messages import AssistantMessage, Image
from symbiote.core.models import Usage
from symbiote.core.people import Chat
from symbiote.core.slices import Change

Outcome = Literal["answered", "silent", "stopped", "awaiting_approval", "failed", "refused"]
EVENT_TYPES: dict[str, type["Event"]] = {}


@dataclass(kw_only=True)
class Event:
    """The journal sets `seq` and `at` (Unix seconds) as it writes."""

    __pydantic_config__: ClassVar = {"ser_json_inf_nan": "constants"}  # As null, infinity could not be read back.
    name: ClassVar[str]
    seq: int = 0
    at: float = 0

    def __init_subclass__(cls, name: str) -> None:
        cls.name = name
        EVENT_TYPES[name] = cls


@dataclass
class Accepted(Event, name="inbound.accepted"):
    message: Inbound
    command: str = ""
    """The chat command that the message stands for, if any."""
    beside: bool = False
    """The command runs beside a turn, without touching it."""


@dataclass
class TurnStarted(Event, name="turn.started"):
    message_id: str


@dataclass
class TurnPaused(Event, name="turn.paused"):
    """A stop in good order, or a wait for budget, so the next resume does not count against the turn."""


@dataclass
class TurnDelayed(Event, name="turn.delayed"):
    """The spend cap has held up a job's turn, and the owner is told so."""


@dataclass
class TurnResumed(Event, name="turn.resumed"):
    pass


@dataclass
class TurnEnded(Event, name="turn.ended"):
    reason: str


@dataclass
class Recalled:
    id: str
    label: str
    """Source, age and relevance."""
    text: str
    """The record's text on one line, shortened if it is long."""
    untrusted: bool = False


@dataclass
class ContextAttached(Event, name="context.attached"):
    """These messages enter the model's history here, with the note that travels with the newest."""

    message_ids: tuple[str, ...]
    note: str
    recalled: tuple[Recalled, ...] = ()


@dataclass
class ProfileChosen(Event, name="profile.chosen"):
    """These facts stand in the system prompt from here on. Only their ids are kept, so a forgotten one is gone."""

    facts: tuple[str, ...]


@dataclass
class Absorbed(Event, name="memory.absorbed"):
    """Memory holds, for good, all that was said up to this event."""

    upto: int


@dataclass
class ModelReplied(Event, name="model.replied"):
    message: AssistantMessage
    model: str
    usage: Usage
    state: tuple[Change, ...] = ()


@dataclass
class ModelFailed(Event, name="model.failed"):
    error: str
    attempt: bool = False
    """One provider's try failed; the chain may yet get an answer."""
    provider: str = ""
    advice: str = ""
    """For the owner, when the turn fails of it: the cause in plain words, and what to do next."""


@dataclass
class ToolStarted(Event, name="tool.started"):
    call_id: str
    tool: str
    arguments: str


@dataclass
class ToolFinished(Event, name="tool.finished"):
    call_id: str
    tool: str
    text: str
    failed: bool = False
    images: tuple[Image, ...] = ()
    untrusted: bool = False
    links: tuple[str, ...] = ()
    state: tuple[Change, ...] = ()
    source: str = ""
    """Where its untrusted text came from, such as a host or a path."""
    private: bool = False
    """It read the owner's private data."""
    followed: bool = False
    """It followed a link out of untrusted content."""


@dataclass
class ApprovalAsked(Event, name="approval.asked"):
    """The call's id is the approval's, which binds it to that exact call."""

    call_id: str
    tool: str
    arguments: str
    reason: str
    widens: tuple[str, ...]
    """The permits that widening it would give."""
    lasting: tuple[str, ...]
    """Those that even a plain approval gives, for this chat."""
    expires: float
    description: str = ""
    """What the call will do, in plain words that follow "May I", such as "fetch a page from example.org"."""


@dataclass
class ApprovalDecided(Event, name="approval.decided"):
    call_id: str
    decision: Literal["approved", "denied", "expired", "withdrawn"]
    message_id: str = ""
    """The /approve or /deny that was said in this chat, and now waits for the turn's answer."""


@dataclass
class ChildStarted(Event, name="child.started"):
    """A sub-agent. Its end is the inbound message that brings its result."""

    session_id: str


@dataclass
class Blinked(Event, name="turn.blinked"):
    """The turn used up its steps and carries on with new ones."""


@dataclass
class Nudged(Event, name="turn.nudged"):
    """The model chose silence where someone waits for an answer, and is asked again."""


@dataclass
class ModelChosen(Event, name="model.chosen"):
    label: str
    """Empty for the chain's own order."""


@dataclass
class Summary(Event, name="summary"):
    """Takes the place of the history from before the event `before`, except the running turn's own messages.

    One that has been forgotten has 0 there, and leaves the history as it was.
    """

    text: str
    before: int
    clip: int = 0
    """If set, each message that stays is cut to so many characters, and `whole` says where the rest is."""
    whole: str = ""
    trail: str = ""
    """The running turn's steps that the summary had to leave out as untrusted."""


@dataclass
class Folded(Event, name="history.folded"):
    """The open calls are dropped. Untrusted material, and what the agent wrote in view of it, gives way to stubs."""

    done: tuple[str, ...] = ()
    """The running turn's calls that had effects. A trace of each stays, so that the model does not repeat it."""


@dataclass
class Reopened(Event, name="history.reopened"):
    """The model is shown what this stub stands for, as this call's result."""

    call_id: str
    stub: int


@dataclass
class Cleared(Event, name="history.cleared"):
    """The model starts afresh. The journal keeps what came before."""


@dataclass(frozen=True)
class SentFile:
    id: str
    """That of the call which sent it."""
    name: str
    mime: str
    size: int
    blob: str


@dataclass
class FileAttached(Event, name="file.attached"):
    """A copy of a file waits for the turn's reply."""

    file: SentFile | None
    """None once it has been forgotten."""


@dataclass
class ReplyQueued(Event, name="reply.queued"):
    text: str
    chat: Chat
    answers: tuple[str, ...] = ()
    """The ids of the messages whose outcome this is."""
    outcome: Outcome = "answered"
    approval: str = ""
    """The approval that it asks the owner for, so that a channel can offer buttons."""
    for_job: bool = False
    """That approval can be given for a task."""
    once_only: bool = False
    """That approval cannot be given for later calls."""
    spoken: bool = False
    untrusted: bool = False
    """It was written in a tainted context."""
    lists: tuple[str, ...] = ()
    """The items that it quotes, to ask whether they should be forgotten too."""
    files: tuple[SentFile, ...] = ()
    unsaid: str | None = None
    """If the turn has sent the chat some of the text already, the rest. A caller who waits gets the whole."""
    partial: str = ""
    """What the agent had written when it was stopped. The console shows it; it is not sent."""
    notice: NoticeKind = ""
    """What it is, if nobody has just asked for it."""

    @property
    def shown(self) -> str:
        """What goes into the chat."""
        return self.text if self.unsaid is None else self.unsaid


@dataclass
class ReplyAttempted(Event, name="reply.attempted"):
    """A send failed and will be tried again."""

    reply: int
    error: str


@dataclass
class PartDelivered(Event, name="reply.part_delivered"):
    """A reply with files goes out as several messages, and this one need not go again."""

    reply: int
    part: str
    """A file's id, or empty for the text."""


@dataclass
class ReplyDelivered(Event, name="reply.delivered"):
    reply: int


@dataclass
class ReplyFailed(Event, name="reply.failed"):
    reply: int
    error: str


@dataclass
class Sent(Event, name="message.sent"):
    """The agent wrote to this chat with the message tool, from this session or another."""

    text: str
    untrusted: bool = False
    call_id: str = ""


@dataclass(frozen=True)
class Delta:
    """More of the answer. Streamed, never stored."""

    text: str


@dataclass(frozen=True)
class Reset:
    """Discard the text streamed so far."""


@dataclass(frozen=True)
class Erased(Reset):
    """Something in the journal was forgotten, so whoever shows it must read it again."""


Live = Event | Delta | Reset


def blobs_in(event: Event) -> list[str]:
    if isinstance(event, FileAttached):
        return [event.file.blob] if event.file else []
    if isinstance(event, ReplyQueued):
        return [file.blob for file in event.files]
    holder = event.message if isinstance(event, Accepted) else event if isinstance(event, ToolFinished) else None
    return [image.blob for image in holder.images] if holder else []
