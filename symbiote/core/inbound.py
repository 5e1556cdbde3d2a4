"""The one kind of message that starts work."""

import secrets
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Literal

from symbiote.core.messages import Image
from symbiote.core.people import HTTP, IPC, PARENT, ROOM, Chat, Person

Source = Literal[
    "person", "overheard", "parent", "child", "notice", "result", "task", "job", "briefing", "heartbeat", "program"
]
NoticeKind = Literal["", "reminder", "task", "heartbeat", "message"]


class Priority(IntEnum):
    INTERRUPT = 0
    OWNER = 1
    NORMAL = 2
    REACTION = 3
    BACKGROUND = 4


@dataclass(frozen=True, kw_only=True, slots=True)
class SourceTraits:
    """What follows from a message's source. Code asks for a trait, and does not compare names."""

    priority: Priority = Priority.NORMAL
    cause: str = "chat"
    """What its turn's cost is booked to."""
    starts_turn: bool = True
    """If not, the model is shown it with the next turn."""
    joins_turn: bool = False
    """It steers the turn that is running, rather than wait for the next."""
    verbatim: bool = False
    """Its text is sent to the chat as written."""
    overheard: bool = False
    """It was meant for somebody else, and gets no answer."""
    own_words: bool = False
    """A person wrote it in this chat, so it becomes a memory. All else was written elsewhere."""
    remembered: bool = False
    """The agent wrote it elsewhere for this chat, so it becomes a memory as an answer does."""
    in_transcript: bool = False
    """A chat's history shows it as the user's."""
    awaits_answer: bool = False
    """Silence would leave somebody waiting."""
    offers_silence: bool = False
    """The model is told that it may say nothing."""
    recalls: bool = True
    """Memory is searched for it."""
    routine: bool = False
    """Its turn starts with an empty history, and its answer is no memory of that session."""
    scripted: bool = False
    """A program sent it, which may repeat an outsider's words and reads only the answer."""


SOURCES: dict[Source, SourceTraits] = {
    "person": SourceTraits(joins_turn=True, own_words=True, in_transcript=True, awaits_answer=True),
    "overheard": SourceTraits(
        priority=Priority.REACTION, starts_turn=False, overheard=True, own_words=True, in_transcript=True
    ),
    "parent": SourceTraits(cause="sub-agent", joins_turn=True, in_transcript=True, recalls=False),
    "child": SourceTraits(recalls=False),
    "notice": SourceTraits(starts_turn=False, verbatim=True),
    "result": SourceTraits(starts_turn=False, verbatim=True, remembered=True),
    "task": SourceTraits(cause="task", offers_silence=True),
    "job": SourceTraits(cause="task", offers_silence=True, routine=True),
    "briefing": SourceTraits(cause="task", routine=True),
    "heartbeat": SourceTraits(priority=Priority.BACKGROUND, cause="heartbeat", offers_silence=True, routine=True),
    "program": SourceTraits(in_transcript=True, awaits_answer=True, scripted=True),
}


@dataclass(frozen=True, kw_only=True, slots=True)
class ChatTraits:
    """What follows from the kind of chat. The defaults are those of a chat service."""

    read_later: bool = True
    """Somebody sees what comes after the answer, such as a reminder."""
    can_be_home: bool = True
    """The owner would notice there what they did not ask for."""
    peer: bool = False
    """Another agent writes there. It may have been fooled, so it approves nothing and has few commands."""
    in_journal: bool = False
    """Its readers follow the session's log, so a text that is written there has arrived."""
    takes_files: bool = True
    in_status: bool = True
    """If not, the status names its channel only while something is wrong with it."""


CHAT_SERVICE = ChatTraits()
PROGRAM_CHAT = ChatTraits(read_later=False, can_be_home=False, in_journal=True, takes_files=False)
PROGRAM_SESSIONS = (f"{IPC}:", "openai:")
"""The sessions that the API keeps for programs, whoever writes to them."""
CHATS = {
    HTTP: ChatTraits(in_journal=True, takes_files=False),
    ROOM: ChatTraits(can_be_home=False, in_journal=True, takes_files=False, in_status=False),
    IPC: ChatTraits(read_later=False, can_be_home=False, peer=True, takes_files=False),
    PARENT: ChatTraits(can_be_home=False, takes_files=False, in_status=False),
}


def traits_of(chat: Chat) -> ChatTraits:
    return CHATS.get(chat.channel, CHAT_SERVICE)


def new_id() -> str:
    return secrets.token_hex(8)


def job_session(job: str) -> str:
    return f"job:{job}"


@dataclass(frozen=True)
class Job:
    """The task, webhook or mail rule that a message is a run of."""

    name: str
    """Its kind and id, as in "task:ID"."""
    title: str
    reports_to: str
    """The session of the chat that gets the result."""

    @property
    def label(self) -> str:
        kind, _, key = self.name.partition(":")
        noun = {"hook": "webhook", "mail": "mail rule"}.get(kind, kind)
        return f"{noun} “{self.title}”" if self.title else f"{noun} {key}"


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
    unattended: bool = False
    """A script sent it in a person's name, so nobody may be reading its chat."""
    job: Job | None = None
    run: str = ""
    """The run of a job that it is part of: as its prompt, as a sub-agent's task or as that one's report."""
    input: str = ""
    """An outsider's text for the job's prompt to work on."""
    input_source: str = ""
    briefing: bool = False
    """Each run is given the day's calendar, mail and reminders as its input."""
    last_briefed: float | None = None
    notice: NoticeKind = ""
    """What a text that is sent as written is, if more than a message."""

    def as_run_of(self, job: str, title: str) -> "Inbound":
        """Moved to the job's own session. The sender and the chat stay, and with them the rights and the audience."""
        source: Source = "briefing" if self.briefing else "job"
        return replace(
            self, session_id=job_session(job), source=source, run=self.id, job=Job(job, title, self.session_id)
        )

    @property
    def traits(self) -> SourceTraits:
        return SOURCES[self.source]

    @property
    def chat_traits(self) -> ChatTraits:
        if self.chat.channel == HTTP and self.session_id.startswith(PROGRAM_SESSIONS):
            return PROGRAM_CHAT
        return traits_of(self.chat)

    @property
    def read_later(self) -> bool:
        """Whether its sender sees more than the answer to it."""
        return self.chat_traits.read_later and not self.traits.scripted

    @property
    def can_be_home(self) -> bool:
        """Whether the owner would see in its chat what they did not ask for."""
        return self.chat_traits.can_be_home and not (self.traits.scripted or self.lineage or self.agent or self.job)

    @property
    def by_person(self) -> bool:
        return self.source == "person"

    @property
    def audience(self) -> str:
        return self.chat.audience(self.sender)

    @property
    def priority(self) -> Priority:
        return Priority.OWNER if self.by_person and self.sender.is_owner else self.traits.priority
