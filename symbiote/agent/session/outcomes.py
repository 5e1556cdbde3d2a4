"""Which messages a session has taken, and how each was answered, in memory that hardly grows with the chat."""

import hashlib
from array import array
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import islice

from symbiote.core import events as ev
from symbiote.storage.interface import Log

RECENT = 50


@dataclass
class Outcomes:
    recent: dict[str, ev.ReplyQueued | None] = field(default_factory=dict)
    """The latest messages by id, and all that are still open, each with its reply once it has one."""
    earlier: "array[int]" = field(default_factory=lambda: array("Q"))
    """Eight bytes for each of the others, sorted. Their replies are in the journal."""

    def __contains__(self, message_id: object) -> bool:
        return message_id in self.recent or self.is_earlier(str(message_id))

    def is_earlier(self, message_id: str) -> bool:
        if not self.earlier or message_id in self.recent:
            return False
        at = bisect_left(self.earlier, digest := _digest(message_id))
        return at < len(self.earlier) and self.earlier[at] == digest

    def trim(self, is_open: Callable[[str], bool]) -> None:
        for message_id in list(islice(self.recent, max(0, len(self.recent) - RECENT))):
            if not is_open(message_id):
                del self.recent[message_id]
                digest = _digest(message_id)
                self.earlier.insert(bisect_left(self.earlier, digest), digest)


def reply_in(journal: Log, message_id: str) -> ev.ReplyQueued | None:
    """The last reply to a message. It reads as far back as that is."""
    for event in journal.backwards():
        if isinstance(event, ev.ReplyQueued) and message_id in event.answers:
            return event
        if isinstance(event, ev.Accepted) and event.message.id == message_id:
            break
    return None


def _digest(message_id: str) -> int:
    return int.from_bytes(hashlib.blake2b(message_id.encode(errors="surrogatepass"), digest_size=8).digest())
