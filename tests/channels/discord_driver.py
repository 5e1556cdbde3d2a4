"""The contract test's hold on the Discord stand-in."""

from symbiote.testing.discord import DiscordServer
from symbiote.testing.discord_world import BOT, DMS, GROUP, GUEST, OWNER, STRANGER
from tests.running import eventually

PEOPLE = {"owner": OWNER, "guest": GUEST, "stranger": STRANGER}


class DiscordDriver:
    channel = "discord"
    lacks = frozenset()

    def __init__(self, daemon):
        self.server = DiscordServer().__enter__()
        section = self.server.settings(guests=[GUEST])
        daemon.configure(channels=daemon.settings.get("channels", {}) | {"discord": section})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.server.__exit__()

    def wait_connected(self):
        eventually(lambda: self.server.connected)

    def chat_id(self, place):
        return GROUP if place == "group" else DMS[PEOPLE[place]]

    def say(self, person, text, *, group=False, mention=False, file=None):
        text = f"<@{BOT}> {text}" if mention else text
        return self.server.say(PEOPLE[person], self.chat_id("group" if group else person), text, file)

    def repeat(self, said):
        self.server.dispatch("MESSAGE_CREATE", said)

    def texts(self, place):
        return self.server.texts(self.chat_id(place))

    def files(self, place):
        files = [file for post in self.server.posts(self.chat_id(place)) for file in post["attachments"]]
        return [(file["content_type"], self.server.blobs[file["id"]]) for file in files]

    def touched(self, place):
        return any(method != "GET" and self.chat_id(place) in path for method, path, _ in list(self.server.requests))

    def outage(self, down):
        self.server.down = down

    def quote(self, person, text, *, group=False):
        chat = self.chat_id("group" if group else person)
        ours = self.server.posts(chat)[-1]
        reference = {"message_id": ours["id"], "channel_id": chat}
        self.server.say(PEOPLE[person], chat, text, type=19, message_reference=reference, referenced_message=ours)

    def replied_to(self, place, said):
        posts = self.server.posts(self.chat_id(place))
        return any(post.get("message_reference", {}).get("message_id") == said["id"] for post in posts)

    def typing(self, place):
        return sum(path == f"channels/{self.chat_id(place)}/typing" for _, path, _ in list(self.server.requests))

    def question(self):
        return next((dict(post) for post in reversed(self.server.posts(DMS[OWNER])) if post.get("components")), None)

    def press(self, person, question, label):
        self.server.click(PEOPLE[person], question, label)
