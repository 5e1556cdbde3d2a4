"""The chats of the soak, each as its person sees it. A step that has to wait is a generator, and yields meanwhile."""

import re
import time
from collections import Counter
from itertools import islice, pairwise

import httpx

from symbiote.agent.session.store import SessionStore
from symbiote.channels.telegram.chats import message_key
from symbiote.core import events as ev
from symbiote.core.redact import Redactor
from symbiote.storage.files.storage import FileStorage
from symbiote.testing import discord_world, telegram_methods
from symbiote.testing.discord import DiscordServer
from symbiote.testing.telegram import TelegramServer

LOOK_BACK = 100


class Telegram(TelegramServer):
    def __init__(self, took):
        """`took` is called when a message has been posted, before the daemon is told so."""
        super().__init__()
        self.took, self.latest = took, None
        self.cut, self.recorded = set(), set()
        """Message ids: those that a kill kept the daemon from recording, and those that it has recorded."""

    def push(self, **update):
        self.latest = update
        super().push(**update)

    def _post(self, given, **content):
        answer = super()._post(given, **content)
        self.took("telegram")
        return answer

    def read_records(self, daemon):
        """Call it while the daemon is dead."""
        table = (daemon.state / "channels/telegram.jsonl").read_text()
        self.recorded |= set(map(int, re.findall(r'"service_id": ?"(\d+)".*\n', table)))

    def note_cuts(self):
        """Call it before the next daemon sends. Only the last message of a chat can have been on its way."""
        for where in self.chats:
            unrecorded = {each["message_id"] for each in self.posts(where)} - self.recorded - self.cut
            assert not unrecorded or unrecorded == {self.posts(where)[-1]["message_id"]}, (where, unrecorded)
            self.cut |= unrecorded


class Discord(DiscordServer):
    def __init__(self, took):
        super().__init__()
        self.took = took

    def _create(self, channel, body):
        answer = super()._create(channel, body)
        self.took("discord")
        return answer


class Chat:
    def __init__(self, daemon, session_id):
        self.daemon, self.session_id = daemon, session_id
        self.sent = []
        """The ids of the person's messages."""
        self.jobs = []
        """The sessions of its tasks that may not have run yet."""
        self.erased = {}
        """What the replies said that were forgotten later, by their numbers."""

    def ask(self, text):
        return (yield from self.outcome((yield from self.send(text))))

    def decide(self, approval, approve):
        return (yield from self.ask(f"/{'approve' if approve else 'deny'} {approval}"))

    def outcome(self, message_id):
        """The reply, once it has been delivered. The journal only sets the pace: the checks ask the service."""
        read_at = 0
        while True:
            journal = journal_of(self.daemon, self.session_id)  # It may have moved to the archive, or back.
            if journal.modified() > read_at - 0.02:  # A file's clock is coarse.
                read_at, delivered = time.time(), set()
                for event in islice(journal.backwards(), LOOK_BACK):
                    if isinstance(event, ev.ReplyDelivered):
                        delivered.add(event.reply)
                    elif isinstance(event, ev.ReplyQueued) and message_id in event.answers:
                        if event.seq in delivered or not event.text:
                            return event
                        break
                    elif isinstance(event, ev.Accepted) and event.message.id == message_id:
                        break
            yield f"the reply to {message_id} in {self.session_id}"

    def check_arrivals(self, events):
        """The service shows each reply of the journal once, and nothing else."""
        replies = [self.erased.get(each.seq, each.shown) for each in events if isinstance(each, ev.ReplyQueued)]
        due, shown = (Counter(map(_words, filter(None, texts))) for texts in (replies, self.texts()))
        assert due == shown, f"{self.session_id} lacks {due - shown}, and has {shown - due} too many"


class HttpChat(Chat):
    door = "http"

    def __init__(self, daemon, session_id, post):
        super().__init__(daemon, session_id)
        self.post = post

    def send(self, text):
        self.sent.append(key := f"message{len(self.sent)}")
        yield from self.post("chat", text=text, sessionId=self.session_id, messageId=key, wait=False)
        return key

    def check_arrivals(self, events):
        """Over HTTP, the journal is what the person reads."""


class TelegramChat(Chat):
    door = "telegram"

    def __init__(self, daemon, server, person, where):
        super().__init__(daemon, f"telegram:{where}")
        self.server, self.person, self.where = server, person, where

    def send(self, text):
        text = text if self.where == self.person else f"@{telegram_methods.USERNAME} {text}"
        self.sent.append(key := message_key(self.server.say(self.person, self.where, text)))
        yield f"a moment in {self.session_id}"
        return key

    def decide(self, approval, approve):
        question = next(each for each in self.server.posts(self.where)[::-1] if approval in each["text"])
        self.server.press(self.person, dict(question), "Approve" if approve else "Deny")
        self.sent.append(key := f"press-{self.server.latest['callback_query']['id']}")
        return (yield from self.outcome(key))

    def texts(self):
        """Without the messages that a kill cut off from their record, each of which must have come again at once."""
        posts = self.server.posts(self.where)
        for post, following in pairwise([*posts, {}]):
            assert post["message_id"] not in self.server.cut or post["text"] == following.get("text"), (post, following)
        return [post["text"] for post in posts if post["message_id"] not in self.server.cut]


class DiscordChat(Chat):
    """Approvals are typed, since Discord drops a click while the bot is away."""

    door = "discord"

    def __init__(self, daemon, server, person, where):
        super().__init__(daemon, f"discord:{where}")
        self.server, self.person, self.where = server, person, where

    def send(self, text):
        text = f"<@{discord_world.BOT}> {text}" if self.where in discord_world.ROOMS else text
        self.sent.append(key := self.server.say(self.person, self.where, text)["id"])
        yield f"a moment in {self.session_id}"
        return key

    def texts(self):
        return self.server.texts(self.where)


def journal_of(daemon, session_id):
    return SessionStore(FileStorage(daemon.state, Redactor())).journal(session_id)


def post_until_taken(daemon, threads, up, path, /, **body):
    """Each body carries an id, or is harmless twice, so it is sent again after a kill."""
    while True:
        while not up.is_set():
            yield f"a daemon to take {path}"
        request = threads.submit(daemon.http.post, path, json=body)
        while not request.done():
            yield f"the answer to {path} {body}"
        if not isinstance(request.exception(), httpx.TransportError):
            assert request.result().is_success, (path, body, request.result().text)
            return request.result().json()


def _words(text):
    """Markup differs by service. Telegram keeps a code block's language out of the text."""
    return " ".join(re.findall(r"[^\W_]+", text.replace("```json", "")))
