"""What the contract test needs of each channel's stand-in."""

from contextlib import AbstractContextManager
from typing import Protocol


class Driver(AbstractContextManager, Protocol):
    """Built with the RunningDaemon, which it configures and does not start.

    People are "owner" (listed in owners) and "stranger". A place is one of those, for their private chat, or "group",
    which is listed.
    """

    channel: str

    def wait_connected(self): ...

    def chat_id(self, place) -> str: ...

    def say(self, person, text, *, group=False, mention=False, file=None) -> object:
        """`file` is (name, mime, data); audio/ogg is a voice note. Returns something for `repeat`."""

    def repeat(self, said):
        """The service delivers the same message again."""

    def texts(self, place) -> list[str]:
        """What the agent's messages there say now, oldest first."""

    def files(self, place) -> list[tuple[str, bytes]]:
        """The mime type and content of each file that the agent sent there."""

    def touched(self, place) -> bool:
        """Whether the agent did anything at all there."""

    def outage(self, down):
        """While down, sends fail in a way that passes. It lasts across restarts of the daemon."""
