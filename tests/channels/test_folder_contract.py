"""The example plugin, with the least that a driver needs."""

import itertools
import os

from symbiote.testing.channel_contract import ChannelContract
from tests.plugins import install_example


class FolderDriver:
    channel = "folder"
    lacks = frozenset({"groups", "files", "quotes", "typing", "buttons", "react", "delete", "presence", "mark_read"})

    def __init__(self, daemon):
        self.mailbox, self.numbers = daemon.folder / "mailbox", itertools.count()
        for person in "owner", "guest", "stranger":
            (self.mailbox / person).mkdir(parents=True)
        install_example(daemon, "folder_channel")
        daemon.configure(channels={"folder": {"path": str(self.mailbox), "owners": ["owner"], "guests": ["guest"]}})

    def __enter__(self):
        return self

    def __exit__(self, *error):
        """A folder has nothing to stop."""

    def wait_connected(self):
        """A note waits until it is read."""

    def chat_id(self, place):
        return place

    def say(self, person, text, *, group=False, mention=False, file=None):
        said = self.mailbox / person / f"{next(self.numbers):04}.txt", text
        self.repeat(said)
        return said

    def repeat(self, said):
        note, text = said
        draft = note.with_suffix(".part")
        draft.write_text(text, encoding="utf-8")
        os.utime(draft, (1, 1))  # The time is part of the message's id.
        draft.replace(note)

    def texts(self, place):
        return [each.read_text(encoding="utf-8") for each in sorted(self.mailbox.glob(f"{place}/*.md"))]

    def touched(self, place):
        return bool(self.texts(place))

    def outage(self, down):
        if down:
            (self.mailbox / "paused").touch()
        else:
            (self.mailbox / "paused").unlink()


class TestFolder(ChannelContract):
    driver = FolderDriver
