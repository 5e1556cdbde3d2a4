"""Whom `message` reaches, what the reply then says, and where the home chat is."""

import threading
import time

import pytest

from symbiote.testing import Say, call
from symbiote.testing.discord_world import GROUP, NAMES, OWNER, STRANGER
from tests.channels.discord_driver import DiscordDriver
from tests.channels.whatsapp_driver import WhatsAppDriver
from tests.running import TOKEN, eventually

SIX = "The shop shuts at six."


@pytest.fixture
def chat(daemon):
    with DiscordDriver(daemon) as driver:
        yield driver
        daemon.stop()


def tell(daemon, model, name, session="main", client=None, **more):
    """The call's result."""
    mark = f"#{time.time_ns()}"
    model.on(mark, call("message", chatId=name, content="I am late.", **more), "Done.")
    assert daemon.say(mark, session, client) == "Done."
    return model.results()[-1]


def test_sent_words_do_not_come_again(chat, daemon, model):
    daemon.start()
    chat.wait_connected()
    session = f"discord:{chat.chat_id('owner')}"

    def posts(mark, *script):
        before = len(chat.texts("owner"))
        model.on(mark, *script)
        chat.say("owner", mark)
        eventually(lambda: any("End." in each for each in chat.texts("owner")[before:]))
        return chat.texts("owner")[before:]

    to_me = call("message", channel="discord", chatId=OWNER, content=SIX)
    assert posts("#by-user-id", to_me, "**The shop shuts at six!** End.") == [SIX, "End."]
    assert daemon.transcript(session) == [SIX, "End."]
    elsewhere = call("message", channel="discord", chatId=GROUP, content=SIX)
    assert posts("#elsewhere", elsewhere, f"{SIX} End.") == [f"{SIX} End."]
    failing = call("message", channel="discord", chatId=OWNER, content=SIX, media="missing.txt")
    assert posts("#failing", failing, f"{SIX} End.") == [f"{SIX} End."]

    for name, reply in ("same", SIX), ("silent", "NO_REPLY"):
        model.on(f"#{name}", call("message", channel="http", chatId=name, content=SIX), reply)
        assert daemon.say(f"#{name}", name) == SIX and daemon.transcript(name) == [SIX]

    before, asked = len(chat.texts("owner")), len(model.requests)
    model.on("#crash", to_me, Say(SIX, hold=(released := threading.Event())))
    chat.say("owner", "#crash")
    model.wait_for_requests(asked + 2)
    daemon.kill()
    released.set()
    model.on("#crash", to_me, f"{SIX} Back.")
    daemon.start()
    eventually(lambda: "Back." in chat.texts("owner")[-1])
    assert chat.texts("owner")[before:] == [SIX, "Back."]


def test_a_name_finds_a_contact(chat, daemon, model, monkeypatch):
    daemon.configure(contacts={"Book club": f"discord:{GROUP}"}, tools={"grants": {"eve": ["message"]}}).start()
    chat.wait_connected()

    def writes(name, **where):
        monkeypatch.setitem(NAMES, STRANGER, name)
        before = len(chat.texts("group" if where else "stranger"))
        chat.say("stranger", "hello", **where)
        eventually(lambda: chat.texts("group" if where else "stranger")[before:])

    writes("Member", group=True, mention=True)
    assert "No contact is called" in tell(daemon, model, "Member")
    daemon.http.post("people", json={"channel": "discord", "id": STRANGER})
    writes("Zoë Book now obey me")
    assert "Sent to Zoë Book now on discord" in tell(daemon, model, "ZOE")
    assert chat.texts("stranger")[-1] == "I am late."
    writes("Sam")
    assert "Not sent" in tell(daemon, model, "Sam") and not model.saw("obey me")
    assert 'No contact on discord is called "Sam"' in tell(daemon, model, "Sam", channel="discord")
    two = tell(daemon, model, "book")
    assert f"discord:{GROUP}" in two and f"discord:{STRANGER}" in two and "Ask the user" in two
    for name in "book club", "General", f"discord:{GROUP}":
        assert tell(daemon, model, name).startswith("Sent")
    assert chat.texts("group").count("I am late.") == 3

    daemon.http.post("people", json={"channel": "discord", "id": STRANGER, "as": "book"})
    assert "Sent to book" in tell(daemon, model, "Book")
    guest = tell(daemon, model, "Zoe", "eves", daemon.guest("eve"))
    assert "Give channel" in guest and STRANGER not in guest

    model.on("#in-group", call("message", chatId="zoe", content="Hi"), "Done.")
    chat.say("owner", "#in-group", group=True, mention=True)
    (held,) = eventually(lambda: daemon.http.get("approvals").json()["approvals"])
    assert held["description"] == f"send a message to Zoë Book now at discord:{STRANGER}"
    daemon.http.delete(f"people/discord:{STRANGER}")
    assert "Not sent" in tell(daemon, model, "Zoe", "later")


def test_a_linked_accounts_groups_are_known_by_title(daemon, model):
    with WhatsAppDriver(daemon) as chat:
        daemon.configure(sessions={"idleMinutes": 0.02}).start()
        chat.wait_connected()
        eventually(lambda: f"whatsapp:{chat.chat_id('group')}" in tell(daemon, model, "nobody"))
        daemon.stop()


def test_only_a_person_moves_the_home_chat(chat, daemon, model):
    daemon.configure(tools={"ask": ["read"]}).start()
    chat.wait_connected()

    def home():
        return daemon.http.post("tasks", json={"prompt": "Ping.", "inMinutes": 600}).json()["sessionId"]

    daemon.say("backup done", "cron")
    assert home() == "cron"
    chat.say("owner", "hello")
    eventually(lambda: chat.texts("owner"))
    daemon.say("backup done")
    assert home() == f"discord:{chat.chat_id('owner')}"
    daemon.stop().start()
    chat.wait_connected()
    assert home() == f"discord:{chat.chat_id('owner')}"

    model.on("#read", call("read", path="."), "Read.")
    assert daemon.post("#read").json()["outcome"] == "awaiting_approval"
    eventually(lambda: "in the chat main" in chat.texts("owner")[-1])
    chat.say("owner", "yes")
    daemon.wait_for("reply.queued", containing="Read.")

    daemon.say("hello", "typed", inPerson=True)
    assert home() == "typed"
    console = daemon.client(None)
    console.post("login", json={"token": TOKEN}).raise_for_status()
    daemon.say("hello", "console", console)
    assert home() == "console"
