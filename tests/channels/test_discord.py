"""The real discord.py client against the stand-in: the adapter in process, then the daemon and `init`."""

import asyncio
import json
from contextlib import asynccontextmanager, suppress

import pytest

from symbiote.channels.discord import posts
from symbiote.config.env import read_env
from symbiote.core.channels import Action, File, Outgoing, Undeliverable
from symbiote.core.errors import Invalid, SymbioteError
from symbiote.core.people import Chat
from symbiote.testing.discord import DiscordServer
from symbiote.testing.discord_world import BOT, BOT_ROLE, DMS, GROUP, OWNER, STRANGER, THREAD, UNLISTED
from tests.channels.building import build
from tests.cli.terminal import terminal
from tests.running import eventually

DM = DMS[OWNER]
CHAT = Chat("discord", DM)
LONG = "@everyone\n```python\n" + "print('line')\n" * 350 + "```"


@pytest.fixture
def server():
    with DiscordServer() as server:
        yield server


@pytest.fixture
def running(server, config, heard):
    async def inbox(message):
        if message.id not in [each.id for each in heard]:
            heard.append(message)
        return message.chat.shared or OWNER in message.user_ids

    @asynccontextmanager
    async def running(**more):
        service = build("discord", server.settings(**more), config)
        seen = len(server.requests)
        task = asyncio.create_task(service.run(inbox))
        try:
            await until(lambda: task.done() or any(THREAD in path for _, path, _ in server.requests[seen:]))
            yield service
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    return running


async def until(check):
    await asyncio.to_thread(eventually, check)


async def test_messages_are_translated_and_unlisted_channels_ignored(server, running, heard):
    async with running():
        server.say(OWNER, UNLISTED, f"<@{BOT}> secret")
        server.say(BOT, GROUP, "my own")
        server.say(OWNER, GROUP, f"<@{BOT}> /stop")
        server.say(OWNER, GROUP, f"<@&{BOT_ROLE}> ask <@{STRANGER}> in <#{GROUP}> <:wave:12>")
        server.say(STRANGER, GROUP, "lunch?", embeds=[{"title": "Menu"}])
        ours = server.say(BOT, GROUP, "Noon.")
        reference = {"message_id": ours["id"], "channel_id": GROUP}
        server.say(OWNER, GROUP, "why?", type=19, message_reference=reference, referenced_message=ours)
        await until(lambda: len(heard) == 4)
        assert [(each.text, each.addressed, each.quoted) for each in heard] == [
            ("/stop", True, ""),
            ("ask @stranger in #general :wave:", True, ""),
            ("lunch?", False, "Menu"),
            ("why?", True, "Noon."),
        ]
        server.say(OWNER, THREAD, "", ("note.ogg", "audio/ogg", b"OggS"))
        await until(lambda: len(heard) == 5)
        assert (heard[4].chat.id, heard[4].group_id, heard[4].attachments[0].voice) == (THREAD, GROUP, True)
        assert await heard[4].attachments[0].download() == b"OggS"
        server.react(OWNER, ours, "👍")
        await until(lambda: len(heard) == 6)
        assert heard[5].reaction and "👍" in heard[5].text
    assert not any(UNLISTED in path for _, path, _ in server.requests)


async def test_missed_messages_come_in_order_and_old_history_never(server, running, heard):
    server.say(OWNER, DM, "ancient", id="500000000000000000")
    async with running():
        pass
    missed = [server.say(OWNER, DM, f"missed {n}")["content"] for n in range(120)]
    server.say(OWNER, THREAD, "in a thread")
    async with running():
        server.say(OWNER, DM, "live")
        await until(lambda: len(heard) == 122)
    assert [each.text for each in heard if each.chat == CHAT] == [*missed, "live"]


@pytest.mark.parametrize("resumable", [True, False])
async def test_a_dropped_connection_loses_nothing(server, running, heard, resumable, monkeypatch):
    monkeypatch.setattr("discord.Client.before_identify_hook", lambda *_, **__: asyncio.sleep(0))
    async with running() as service:
        server.accepting = False
        await asyncio.to_thread(server.disconnect, resumable=resumable)
        await until(lambda: service.status().state == "connecting")
        server.say(OWNER, DM, "meanwhile")
        server.accepting = True
        await until(lambda: heard and service.status().state == "connected")
        assert (server.resumed, server.identified) == ((1, 1) if resumable else (0, 2))


async def test_a_draft_is_replaced_and_a_retry_after_restart_repeats_nothing(server, running, monkeypatch):
    monkeypatch.setattr(posts, "EDIT_SECONDS", 0)
    reply = Outgoing(id="r", chat=CHAT, text=LONG, draft="turn")
    async with running() as service:
        for text in "One", "One two":
            await service.working(CHAT, "turn", text)
        assert server.texts(DM) == ["One two\n…"]
        server.failures = [429, 200, 504]
        with pytest.raises(SymbioteError, match="unavailable") as failure:
            await service.send(reply)
        assert not isinstance(failure.value, Undeliverable)
    async with running() as service:
        assert await service.send(reply) == server.posts(DM)[0]["id"]
    assert [text.count("```") for text in server.texts(DM)] == [2, 2, 2]
    assert "".join(server.texts(DM)).count("print") == 350
    writes = [body for _, _, body in server.requests if "content" in body]
    assert all(body["allowed_mentions"]["parse"] == [] and body["flags"] == 4 for body in writes)


async def test_a_reply_arrives_in_discords_formatting(server, running):
    async with running() as service:
        await service.send(Outgoing(id="r", chat=CHAT, text="__Menu__\n\n|Day|Meal|\n|-|-|\n|Monday|Soup|"))
    assert server.texts(DM) == ["**Menu**\n\n```\nDay     Meal\n------  ----\nMonday  Soup\n```"]


async def test_no_draft_is_left_behind(server, running, monkeypatch):
    async with running() as service:
        await service.working(CHAT, "quick", "Hello")
        assert not server.texts(DM)
        monkeypatch.setattr(posts, "EDIT_SECONDS", 0)
        await service.working(CHAT, "silent", "Hm")
        await service.working(CHAT, "silent", None)
        server.failures = [504]
        await service.working(CHAT, "crashed", "Half")
        assert server.texts(DM) == ["Half\n…"]
    async with running():
        assert not server.texts(DM)


async def test_buttons_and_slash_commands_become_typed_commands(server, running, heard):
    async with running() as service:
        await service.send(Outgoing(id="a", chat=CHAT, text="May I?", approval="call_1"))
    async with running(slashCommands=True):
        server.click(OWNER, server.posts(DM)[0], "Always")
        server.slash(STRANGER, DMS[STRANGER], "help")
        server.slash(OWNER, UNLISTED, "new")
        server.slash(OWNER, GROUP, "status")
        await until(lambda: sum(path.startswith("interactions") for _, path, _ in server.requests) == 2)
        await until(lambda: server.commands)
    said = [(each.user_ids[0], each.text) for each in heard]
    assert said == [(OWNER, "/approve call_1 always"), (STRANGER, "/help"), (OWNER, "/status")]


async def test_files_actions_and_refusals(server, running):
    async with running() as service:
        files = File("a.txt", "text/plain", b"a"), File("v.ogg", "audio/ogg", b"OggS", voice=True, seconds=2)
        first = await service.send(Outgoing(id="f", chat=Chat("discord", STRANGER), text="Hi", files=files))
        there = DMS[STRANGER]
        assert [post["flags"] for post in server.posts(there)] == [4, 4, 8192]
        await service.act(Action(kind="react", chat_id=there, message_id=first, value="👍"))
        await service.act(Action(kind="edit", chat_id=there, message_id=first, value="Hello"))
        assert server.texts(there) == ["Hello"]
        await service.act(Action(kind="delete", chat_id=there, message_id=first))
        assert not server.texts(there)
        await service.act(Action(kind="presence", value="busy"))
        await until(lambda: server.presence == "dnd")
        assert await service.act(Action(kind="voice_members")) == "Home, lounge: owner"
        server.failures = [403]
        for chat in DM, "77", "general":
            with pytest.raises(Undeliverable):
                await service.send(Outgoing(id="x", chat=Chat("discord", chat), text="Hi"))


@pytest.mark.parametrize(("more", "cure"), [({"token": "wrong"}, "Reset Token"), ({}, "Message Content Intent")])
async def test_a_wrong_setup_is_named_with_its_cure(server, config, more, cure):
    server.intent = False
    service = build("discord", server.settings(**more), config)
    with pytest.raises(SymbioteError, match=cure):
        await service.run(None)
    assert service.status().state == "down" and cure in service.status().detail


def test_a_name_in_place_of_an_id_is_refused(config):
    with pytest.raises(Invalid, match=r"channels\.discord\.owners"):
        build("discord", {"owners": ["sam"]}, config)


def test_init_checks_the_bot_and_the_daemon_then_answers(server, daemon):
    addresses = {key: value for key, value in server.settings().items() if key.endswith("Url")}
    daemon.configure(channels={"discord": addresses})
    flags = "init", "--discord-token", "-", "--discord-owner", OWNER
    assert "refused the bot token" in daemon.run(*flags, input="wrong\n").stderr
    assert not (daemon.home / ".env").exists()
    done = daemon.run(*flags, input=f"{server.token}\r\n")
    assert f"client_id={BOT}" in done.stdout, done.stderr
    assert read_env(daemon.home / ".env")["DISCORD_TOKEN"] == server.token
    written = json.loads((daemon.home / "symbiote.json").read_text(encoding="utf-8"))
    assert written["channels"]["discord"]["token"] == "${DISCORD_TOKEN}"
    daemon.start()
    eventually(lambda: server.connected)
    server.say(OWNER, DM, "hello")
    assert eventually(lambda: server.texts(DM))


def test_the_walk_through_waits_for_the_intent_and_offers_the_makers_id(server, daemon):
    daemon.configure(channels={"discord": {"apiUrl": server.settings()["apiUrl"]}})
    server.intent = False
    with terminal(daemon, "init", "--discord") as screen:
        screen.answer("(not shown):", server.token)
        screen.expect("intent is off")
        server.intent = True
        screen.answer("Check again?", "")
        assert f"client_id={BOT}" in screen.answer(f"Your user id [{OWNER}]", "")
        screen.expect("Next:")
    assert json.loads((daemon.home / "symbiote.json").read_bytes())["channels"]["discord"]["owners"] == [OWNER]
