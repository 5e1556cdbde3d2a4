"""What the model is shown of a session. Whatever is done to it, a call stays with its result."""

import json
import re
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from itertools import islice

from symbiote.agent.session.stubs import Fold, Marked, PutAway
from symbiote.core.events import Summary
from symbiote.core.messages import AssistantMessage, Message, ToolCall, ToolMessage, UserMessage
from symbiote.core.taint import fenced
from symbiote.core.text import excerpt

NOT_RUN = "Not run: the turn ended first."
UNKNOWN = "Interrupted: the outcome is unknown. It may have taken effect, so check before you repeat it."
BYTES_PER_TOKEN = 4
MOST_SOURCES = 20
MOST_LINKS = 10_000
FRAME_BYTES, IMAGE_BYTES = 40, 1600 * BYTES_PER_TOKEN


@dataclass
class History:
    messages: list[Message] = field(default_factory=list)
    marks: list[int] = field(default_factory=list)
    """For each message, the event that brought it. A result has its call's, so no cut can part them."""
    summary: str = ""
    known: dict[str, int] = field(default_factory=dict)
    """The memory records that are in the window, said here or recalled, each with its mark."""
    floor: int = 0
    """All that was said from this event on is in the window."""
    profile: tuple[str, ...] = ()
    """The ids of the facts in this chat's system prompt."""
    profile_due: bool = True
    """The history is new or has just been compacted, so changing the system prompt spoils no cache."""
    links: dict[str, None] = field(default_factory=dict)
    """URLs that the model did not compose: they stood in a private chat's messages or in fetched content."""
    tainted: bool = False
    """Some message may hold an outsider's words."""
    sources: list[str] = field(default_factory=list)
    """Where those words came from, the newest first."""
    private: bool = False
    """Some result holds the owner's private data."""
    put_away: dict[int, PutAway] = field(default_factory=dict)
    """What the stubs stand for, by their ids."""
    reopened: dict[str, PutAway] = field(default_factory=dict)
    """By the open call that asked for it."""
    trail: str = ""
    size: int = 0
    measured: tuple[int, int] | None = None
    """The input tokens that a provider last reported, and the size at that time."""
    calls: dict[str, ToolCall] = field(default_factory=dict)
    """The last reply's calls, until each has its result and all the results enter together."""
    started: set[str] = field(default_factory=set)
    results: dict[str, ToolMessage] = field(default_factory=dict)

    @property
    def open_calls(self) -> list[ToolCall]:
        return [call for call in self.calls.values() if call.id not in self.results]

    def holder(self, quote: str) -> Message | None:
        """A recent message, folded or not, that has these words. A trusted one comes first."""
        folded = [message for each in list(self.put_away.values())[-10:] for message in each.messages]
        recent = [*self.messages[-40:], *(replace(each, untrusted=True) for each in folded)]
        labelled = {
            call.id for each in recent if isinstance(each, AssistantMessage) and each.untrusted for call in each.calls
        }
        found = [
            replace(each, untrusted=True) if isinstance(each, ToolMessage) and each.call_id in labelled else each
            for each in recent
            if quotes(quote, each.text)
        ]
        return min(found, key=lambda each: each.untrusted, default=None)

    def add(self, message: UserMessage | AssistantMessage, mark: int) -> None:
        self.close_calls()
        if isinstance(message, AssistantMessage):
            if not (message.calls or message.text.strip()):
                return
            message = replace(message, untrusted=True) if self.tainted else message
            self.calls = {call.id: call for call in message.calls}
        self._append(message, mark)

    def add_links(self, links: Iterable[str]) -> None:
        """Those that have not been seen for longest make room."""
        for link in sorted(links):
            self.links[link] = self.links.pop(link, None)
        for link in list(islice(self.links, max(0, len(self.links) - MOST_LINKS))):
            del self.links[link]

    def finish(self, result: ToolMessage) -> None:
        self.results[result.call_id] = result
        if not self.open_calls:
            self.close_calls()

    def close_calls(self) -> None:
        for call in self.calls.values():
            missing = ToolMessage(call.id, call.name, UNKNOWN if call.id in self.started else NOT_RUN, failed=True)
            self._append(self.results.get(call.id, missing), self.marks[-1])
        self.calls, self.started, self.results, self.reopened = {}, set(), {}, {}

    def split(self, before: int, pinned: int) -> tuple[list[Message], list[Marked]]:
        """What a cut would drop, and what it would keep. People's messages from `pinned` on always stay."""
        dropped, kept = [], []
        for message, mark in zip(self.messages, self.marks, strict=True):
            if mark >= before or (mark >= pinned and isinstance(message, UserMessage)):
                kept.append((message, mark))
            elif mark:
                dropped.append(message)
        return dropped, kept

    def compact(self, event: Summary, pinned: int) -> None:
        self.close_calls()
        _, kept = self.split(event.before, pinned)
        marks = {mark for _, mark in kept}
        self.known = {each: mark for each, mark in self.known.items() if mark in marks}
        self.put_away = {mark: each for mark, each in self.put_away.items() if mark in marks}
        self.summary, self.floor, self.trail = event.text, max(self.floor, event.before), event.trail
        self.profile_due = True
        opening: list[Marked] = []
        if event.text:
            opening.append((UserMessage(f"[Summary of the conversation so far]\n{event.text}"), 0))
        if event.trail:
            source = "earlier steps"
            opening.append((UserMessage(fenced(event.trail, f"your {source}"), untrusted=True, source=source), 0))
        if event.clip:
            kept = [(clipped(message, event.clip, event.whole), mark) for message, mark in kept]
        self._refill([*opening, *kept])

    def fold(self, began: int, done: Container[str]) -> None:
        """`began` is the running turn's first event, and `done` its calls of which a trace stays."""
        if self.calls:  # The dropped call goes even if what tainted it has been forgotten since.
            self.messages[-1] = replace(self.messages[-1], untrusted=True)
        self.close_calls()
        fold = Fold(began, done, tuple(self.sources), self.put_away)
        self.trail = ""
        self._refill(list(fold.of(zip(self.messages, self.marks, strict=True))))

    def _refill(self, messages: Iterable[Marked]) -> None:
        sources = self.sources
        self.messages, self.marks, self.sources, self.size = [], [], [], 0
        self.tainted = self.private = False
        for message, mark in messages:
            self._append(message, mark)
        if self.tainted:  # What stays may have been written in view of what went.
            self.sources = sources

    def _append(self, message: Message, mark: int) -> None:
        self.messages.append(message)
        self.marks.append(mark)
        self.size += size_of(message)
        self.tainted |= message.untrusted
        self.private |= isinstance(message, ToolMessage) and message.private
        if message.untrusted and not isinstance(message, AssistantMessage):
            self.sources = list(dict.fromkeys([message.source, *self.sources]))[:MOST_SOURCES]


def quotes(quote: str, text: str) -> bool:
    """Whether the text has these words, whatever a chat service did to their markup."""
    return re.sub(r"[\W_]+", "", quote) in re.sub(r"[\W_]+", "", text)


def size_of(message: Message) -> int:
    """About the bytes that it adds to a request."""
    size = FRAME_BYTES + len(message.text.encode())
    if isinstance(message, AssistantMessage):
        return size + sum(2 * FRAME_BYTES + len(call.arguments.encode()) for call in message.calls)
    return size + IMAGE_BYTES * len(message.images)


def clipped(message: Message, characters: int, whole: str) -> Message:
    if len(message.text) > characters:
        message = replace(message, text=excerpt(message.text, characters, whole))
    if isinstance(message, UserMessage) and len(message.own) > characters:
        message = replace(message, own=excerpt(message.own, characters, whole))
    if isinstance(message, AssistantMessage):
        calls = tuple(_clipped_call(call, characters) for call in message.calls)
        return replace(message, calls=calls, reasoning=None)
    if message.images and characters < IMAGE_BYTES:
        return replace(message, images=(), text=f"{message.text}\n[A picture did not fit here.]")
    return message


def _clipped_call(call: ToolCall, characters: int) -> ToolCall:
    if len(call.arguments) <= characters:
        return call
    return replace(call, arguments=json.dumps({"shortened": call.arguments[: characters // 2]}, ensure_ascii=False))
