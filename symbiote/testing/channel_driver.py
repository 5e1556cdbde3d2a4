"""What the contract suite needs of a channel's stand-in."""

from typing import ClassVar, Literal, Protocol

from symbiote.testing.daemon import Daemon

Person = Literal["owner", "guest", "stranger"]
"""The owner is listed in `owners`, the guest in `guests`, and the stranger nowhere. All three are in the group."""
Place = Literal["owner", "guest", "stranger", "group"]
"""That person's private chat, or the one group, which is listed in `groups`."""
Upload = tuple[str, str, bytes]
"""A name, a mime type and the content. audio/ogg is a voice note."""
Feature = Literal["groups", "files", "quotes", "typing", "buttons", "react", "delete", "presence", "mark_read"]


class Driver(Protocol):
    """Plays the people and watches the service. One driver and one daemon serve all of a channel's cases.

    The stand-in outlasts the daemon, which is killed and started again. Leave out the methods of what it lacks.
    """

    channel: ClassVar[str]
    """The key under `channels` in the settings."""
    lacks: ClassVar[frozenset[Feature]]
    """What the service has not. The cases that need it are left out, and such an action must be refused or ignored."""

    def __init__(self, daemon: Daemon) -> None:
        """Start the stand-in, and add the channel to the daemon's settings. Do not start the daemon."""

    def __enter__(self) -> "Driver": ...

    def __exit__(self, *error: object) -> None: ...

    def wait_connected(self) -> None:
        """Return once the daemon would hear a message. It is called after every start."""

    def chat_id(self, place: Place) -> str:
        """As the `message` tool takes it."""

    def say(
        self, person: Person, text: str, *, group: bool = False, mention: bool = False, file: Upload | None = None
    ) -> object:
        """Write in the person's private chat or in the group. Returns something for `repeat` and `replied_to`.

        It is also called while the daemon is down, and with a file of 26 MB, of which only the size need be true.
        """

    def repeat(self, said: object) -> None:
        """The service delivers the same message again."""

    def texts(self, place: Place) -> list[str]:
        """What the agent's messages there and in its threads say now, oldest first, as a reader sees them.

        Marks such as `*` may stay, but escapes such as `&amp;` are undone. Drafts that are gone do not count.
        """

    def touched(self, place: Place) -> bool:
        """Whether the agent did anything there that a person could notice: a message, typing or a read receipt."""

    def outage(self, down: bool) -> None:
        """While down, sends fail in a way that passes, and messages still arrive. It lasts across restarts."""

    def files(self, place: Place) -> list[tuple[str, bytes]]:
        """For "files": the mime type and content of each file that the agent sent there, oldest first."""

    def quote(self, person: Person, text: str, *, group: bool = False) -> None:
        """For "quotes": reply to the agent's latest message there, with no mention."""

    def replied_to(self, place: Place, said: object) -> bool:
        """For "quotes": whether one of the agent's messages there quotes that message, or is in its thread."""

    def typing(self, place: Place) -> int:
        """For "typing": how often the agent has shown there that it is at work, by whatever sign the service has."""

    def question(self) -> object:
        """For "buttons": a copy of the latest message in the owner's chat that has buttons now, or None."""

    def press(self, person: Person, question: object, label: str) -> None:
        """For "buttons": press Approve, Always or Deny on that copy, even if the buttons have gone since.

        The service reports this person as the one who pressed, although the message is in the owner's chat.
        """
