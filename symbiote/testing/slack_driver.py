"""The contract suite's hold on the Slack stand-in."""

import html
import re
from copy import deepcopy
from typing import Any, ClassVar, Self

from symbiote.testing.channel_driver import Feature, Person, Place, Upload
from symbiote.testing.daemon import Daemon, eventually
from symbiote.testing.slack import WRITES, SlackServer
from symbiote.testing.slack_api import BOT, DMS, GROUP, GUEST, OWNER, STRANGER

PEOPLE = {"owner": OWNER, "guest": GUEST, "stranger": STRANGER}


class SlackDriver:
    channel: ClassVar[str] = "slack"
    lacks: ClassVar[frozenset[Feature]] = frozenset({"presence", "mark_read"})

    def __init__(self, daemon: Daemon) -> None:
        self.server = SlackServer().__enter__()
        self._connections = 0
        daemon.configure(channels=daemon.settings.get("channels", {}) | {"slack": self.server.settings()})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.server.__exit__()

    def wait_connected(self) -> None:
        eventually(lambda: self.server.connections > self._connections)
        self._connections = self.server.connections

    def chat_id(self, place: Place) -> str:
        return GROUP if place == "group" else DMS[PEOPLE[place]]

    def say(
        self, person: Person, text: str, *, group: bool = False, mention: bool = False, file: Upload | None = None
    ) -> object:
        text = re.sub("^/", "!", html.escape(text, quote=False))  # Slack would keep it.
        channel = self.chat_id("group" if group else person)
        return self.server.say(PEOPLE[person], channel, f"<@{BOT}> {text}" if mention else text, file)

    def repeat(self, said: Any) -> None:
        self.server.dispatch(said)

    def texts(self, place: Place) -> list[str]:
        return self.server.texts(self.chat_id(place))

    def touched(self, place: Place) -> bool:
        requests = list(self.server.requests)
        return any(method.startswith(WRITES) and self.chat_id(place) in given.values() for method, given in requests)

    def outage(self, down: bool) -> None:
        self.server.down = down

    def files(self, place: Place) -> list[tuple[str, bytes]]:
        files = [file for post in self.server.posts(self.chat_id(place)) for file in post.get("files", [])]
        return [(file["mimetype"], self.server.blobs[file["id"]]) for file in files]

    def quote(self, person: Person, text: str, *, group: bool = False) -> None:
        channel = self.chat_id("group" if group else person)
        last = self.server.posts(channel)[-1]
        self.server.say(PEOPLE[person], channel, text, thread=last.get("thread_ts") or last["ts"])

    def replied_to(self, place: Place, said: Any) -> bool:
        return any(post.get("thread_ts") == said["ts"] for post in self.server.posts(self.chat_id(place)))

    def typing(self, place: Place) -> int:
        return sum(given["channel"] == self.chat_id(place) for given in self.server.calls("reactions.add"))

    def question(self) -> object:
        posts = self.server.posts(DMS[OWNER])
        asking = [post for post in posts if any("elements" in block for block in post.get("blocks", []))]
        return deepcopy(asking[-1]) if asking else None

    def press(self, person: Person, question: Any, label: str) -> None:
        self.server.press(PEOPLE[person], DMS[OWNER], question, label)
