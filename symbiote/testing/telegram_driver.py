"""The contract suite's hold on the Telegram stand-in."""

from typing import Any, ClassVar, Self

from symbiote.testing.channel_driver import Feature, Person, Place, Upload
from symbiote.testing.daemon import Daemon, eventually
from symbiote.testing.telegram import TelegramServer
from symbiote.testing.telegram_methods import GROUP, GUEST, OWNER, STRANGER, USERNAME

IDS = {"owner": OWNER, "guest": GUEST, "stranger": STRANGER, "group": GROUP}


class TelegramDriver:
    channel: ClassVar[str] = "telegram"
    lacks: ClassVar[frozenset[Feature]] = frozenset({"presence", "mark_read"})

    def __init__(self, daemon: Daemon) -> None:
        self.server = TelegramServer().__enter__()
        daemon.configure(channels=daemon.settings.get("channels", {}) | {"telegram": self.server.settings()})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.server.__exit__()

    def wait_connected(self) -> None:
        """Telegram keeps a message until it is fetched, so any earlier poll will do."""
        eventually(lambda: self.server.given("getUpdates"))

    def chat_id(self, place: Place) -> str:
        return str(IDS[place])

    def say(
        self, person: Person, text: str, *, group: bool = False, mention: bool = False, file: Upload | None = None
    ) -> object:
        text = f"@{USERNAME} {text}" if mention else text
        return self.server.say(IDS[person], GROUP if group else IDS[person], text, file)

    def repeat(self, said: object) -> None:
        self.server.push(message=said)

    def texts(self, place: Place) -> list[str]:
        return self.server.texts(IDS[place])

    def touched(self, place: Place) -> bool:
        calls = list(self.server.calls)
        return any(given.get("chat_id") == IDS[place] and not method.startswith("get") for method, given in calls)

    def outage(self, down: bool) -> None:
        self.server.down = down

    def files(self, place: Place) -> list[tuple[str, bytes]]:
        return [post["given"]["file"][1:] for post in self.server.posts(IDS[place]) if "file" in post["given"]]

    def quote(self, person: Person, text: str, *, group: bool = False) -> None:
        where = GROUP if group else IDS[person]
        latest = {name: value for name, value in self.server.posts(where)[-1].items() if name != "given"}
        self.server.say(IDS[person], where, text, reply_to_message=latest)

    def replied_to(self, place: Place, said: Any) -> bool:
        replies = [post["given"].get("reply_parameters", {}) for post in self.server.posts(IDS[place])]
        return any(each.get("message_id") == said["message_id"] for each in replies)

    def typing(self, place: Place) -> int:
        return sum(given["chat_id"] == IDS[place] for given in self.server.given("sendChatAction"))

    def question(self) -> object:
        return next((dict(post) for post in self.server.posts(OWNER)[::-1] if "reply_markup" in post["given"]), None)

    def press(self, person: Person, question: Any, label: str) -> None:
        self.server.press(IDS[person], question, label)
