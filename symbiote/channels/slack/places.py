"""A conversation, or a thread in one, and its id as a chat."""

from dataclasses import dataclass
from typing import Any, Self

from symbiote.core.people import Chat

Json = dict[str, Any]


@dataclass(frozen=True)
class Place:
    channel: str
    thread: str = ""

    @classmethod
    def parse(cls, chat_id: str) -> Self:
        channel, _, thread = chat_id.partition(":")
        return cls(channel, thread)

    @classmethod
    def of(cls, channel: str, message: Json) -> Self:
        """A thread's first message names the thread too, but stands in the conversation."""
        thread = message.get("thread_ts", "")
        return cls(channel, "" if thread == message.get("ts") else thread)

    @property
    def id(self) -> str:
        return f"{self.channel}:{self.thread}" if self.thread else self.channel

    @property
    def group(self) -> str:
        """Only a direct message between two is private."""
        return "" if self.channel.startswith("D") else self.channel

    @property
    def chat(self) -> Chat:
        return Chat("slack", self.id, shared=bool(self.group))
