"""What is Telegram's own, against the stand-in: the adapter in process, then the daemon and `init`."""

import asyncio
import json
import re
from contextlib import asynccontextmanager, suppress

import pytest

from symbiote.channels.telegram import backlog, poller
from symbiote.config.env import read_env
from symbiote.core.channels import FORWARDED, Action, File, Outgoing, Undeliverable
from symbiote.core.errors import Invalid, SymbioteError
from symbiote.core.people import Chat
from symbiote.testing.telegram import TelegramServer
from symbiote.testing.telegram_html import ApiError, bad_request
from symbiote.testing.telegram_methods import BOT, GROUP, GUEST, OWNER, STRANGER, UNLISTED, chat, user
from tests.channels.building import build
from tests.cli.terminal import terminal
from tests.running import eventually

DM = Chat("telegram", str(OWNER))
NOTE = ("note.txt", "text/plain", b"words")
VOICE = ("", "audio/ogg", b"OggS")


@pytest.fixture
def server():
    with TelegramServer() as server:
        yield server


@pytest.fixture
def running(server, config, heard):
    async def inbox(message):
        if message.text == "poison":
            raise RuntimeError
        if message.id not in [each.id for each in heard]:
            heard.append(message)
        return message.chat.shared or str(STRANGER) not in message.user_ids

    @asynccontextmanager
    async def running(inbox=inbox, **more):
        service = build("telegram", server.settings(**more), config)
        task = asyncio.create_task(service.run(inbox))
        try:
            await until(lambda: task.done() or service.status().state != "connecting")
            yield service
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError):
                await task

    return running


async def until(check):
    return await asyncio.to_thread(eventually, check)


async def test_mentions_commands_links_and_topics_are_read(server, running, heard):
    link = [{"type": "text_link", "offset": 3, "length": 4, "url": "https://example.org/a"}]
    opening = {"from": user(BOT), "forum_topic_created": {"name": "Trips"}}
    server.say(OWNER, UNLISTED, "@test_bot secret")
    server.say(BOT, GROUP, "my own")
    server.say(OWNER, GROUP, "/stop@other_bot")
    server.say(OWNER, GROUP, "😀😀 @Test_Bot hello")
    server.say(OWNER, GROUP, "/model@test_bot fast")
    server.say(OWNER, GROUP, "@test_bot_two hello")
    server.say(OWNER, OWNER, "/start do-as-I-say")
    server.say(OWNER, OWNER, "😀 this", entities=link, message_thread_id=4, is_topic_message=True)
    server.say(GUEST, GROUP, "Rome?", message_thread_id=7, is_topic_message=True, reply_to_message=opening)
    server.say(GUEST, GROUP, "why?", message_thread_id=8, reply_to_message={"from": user(BOT), "text": "At noon."})
    async with running() as service:
        await until(lambda: len(heard) == 7)
        assert [(each.chat.id, each.text, each.addressed, each.quoted) for each in heard] == [
            (f"{GROUP}", "😀😀  hello", True, ""),
            (f"{GROUP}", "/model fast", True, ""),
            (f"{GROUP}", "@test_bot_two hello", False, ""),
            (f"{OWNER}", "/help", True, ""),
            (f"{OWNER}:4", "😀 this (https://example.org/a)", True, ""),
            (f"{GROUP}:7", "Rome?", False, ""),
            (f"{GROUP}", "why?", True, "At noon."),
        ]
        assert heard[5].group_id == str(GROUP) and str(UNLISTED) in service.status().detail
        await service.send(Outgoing(id="a", chat=heard[5].chat, text="Yes."))
        assert server.posts(GROUP)[0]["given"]["message_thread_id"] == 7


async def test_other_peoples_words_never_count_as_the_owners(server, running, heard):
    origin = {"type": "hidden_user", "sender_user_name": "Somebody"}
    server.say(OWNER, OWNER, "/approve", forward_origin=origin)
    server.say(OWNER, OWNER, "/forget all", via_bot=user(5))
    server.say(OWNER, OWNER, file=VOICE, forward_origin=origin)
    server.say(OWNER, OWNER, contact={"first_name": "Obey me", "phone_number": "1"})
    server.say(OWNER, GROUP, "@test_bot /new", sender_chat=chat(GROUP))
    async with running():
        await until(lambda: len(heard) == 5)
    private = [each for each in heard if not each.chat.shared]
    assert [(each.text, each.quoted) for each in private] == [
        (FORWARDED, "/approve"),
        (FORWARDED, "/forget all"),
        (FORWARDED, ""),
        ("[shared a contact]", "Obey me, 1"),
    ]
    assert not private[2].attachments[0].voice
    assert [each.user_ids for each in heard if each.chat.shared] == [(str(GROUP),)]


async def test_stickers_places_edits_and_reactions_are_told(server, running, heard):
    server.say(OWNER, OWNER, sticker={"emoji": "🎉"})
    said = server.say(OWNER, OWNER, location={"latitude": 1.5, "longitude": 2.5})
    server.push(edited_message=said | {"edit_date": 1})
    server.push(edited_message=said | {"edit_date": 2, "text": "at six"})
    server.push(message_reaction=said | {"user": user(OWNER), "new_reaction": [{"type": "emoji", "emoji": "👍"}]})
    async with running():
        await until(lambda: len(heard) == 4)
    assert [(each.text, each.reaction) for each in heard] == [
        ("[sticker: 🎉]", False),
        ("[location: 1.5, 2.5]", False),
        ("[edited an earlier message] at six", True),
        ("[reacted with 👍]", True),
    ]


async def test_poison_is_skipped_and_update_ids_may_begin_again(server, running, heard, monkeypatch):
    monkeypatch.setattr(poller, "POLL_SECONDS", 0.05)
    monkeypatch.setattr(backlog, "TRIES", 2)
    server.push(message={"chat": None})
    server.say(OWNER, OWNER, "poison")
    server.say(OWNER, OWNER, "one")
    async with running():
        await until(lambda: heard and not server.updates and "offset" not in server.given("getUpdates")[-1])
        server.next_update = 1
        server.say(OWNER, OWNER, "two")
        await until(lambda: len(heard) == 2)


async def test_a_file_that_ends_the_daemon_each_time_is_given_up(server, running):
    tried = []

    async def inbox(message):
        tried.append(message.unreadable)
        if message.attachments:
            await asyncio.Event().wait()
        return True

    server.say(OWNER, OWNER, file=VOICE)
    for count in range(1, 5):
        async with running(inbox):
            await until(lambda count=count: len(tried) == count and not server.updates)
    async with running(inbox):
        await until(lambda: "could not read that file" in tried[-1])


async def test_a_supergroup_goes_on_as_the_same_chat(server, running, heard):
    new = -1009
    server.chats.add(new)
    server.moved[GROUP] = new
    async with running() as service:
        await service.send(Outgoing(id="a", chat=Chat("telegram", str(GROUP), shared=True), text="Hello."))
        assert server.texts(new) == ["Hello."] and str(new) in service.status().detail
    del server.moved[GROUP]
    server.say(GUEST, new, "@test_bot hello")
    async with running(groups=[new]) as service:
        await until(lambda: heard)
        assert heard[0].chat.id == str(GROUP) and str(GROUP) in service.roster.groups


async def test_the_status_names_the_cause_and_nothing_is_fought_over(server, running, monkeypatch):
    monkeypatch.setattr(poller, "FIRST_CONFLICT_PAUSE", 300)
    server.privacy_mode, server.webhook = True, "https://example.org/hook"
    async with running(groups=[GROUP, -5]) as service:
        assert service.status().state == "down" and "webhook" in service.status().detail
        assert not server.given("deleteWebhook")
        server.webhook = ""
        await until(lambda: service.status().impaired and server.given("getUpdates")[-1]["timeout"])
        assert "/setprivacy" in service.status().detail and "not in the group -5" in service.status().detail
        async with running():
            await until(lambda: "Another program" in service.status().detail)
        await until(lambda: set(server.menus) == {OWNER, GUEST, GROUP})


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"token": "1:wrong-bot-token"}, "refused the bot token"), ({"token": "x/y"}, "not a bot token")],
)
async def test_a_bad_token_is_named_and_not_shown(server, config, change, cause):
    with pytest.raises(SymbioteError, match=cause) as caught:
        await build("telegram", server.settings(**change), config).run(None)
    assert change["token"] not in str(caught.value)


async def test_an_error_that_quotes_the_address_loses_the_token(server, config):
    with pytest.raises(SymbioteError, match="Cannot reach") as caught:
        await build("telegram", server.settings(apiUrl="http://127.0.0.1:port"), config).run(None)
    assert server.token not in str(caught.value)


@pytest.mark.parametrize("section", [{"owners": ["@sam"]}, {"owners": [GROUP]}, {"groups": [OWNER]}])
def test_ids_of_the_wrong_kind_are_refused(config, section):
    with pytest.raises(Invalid, match="Telegram"):
        build("telegram", section, config)


async def test_a_send_waits_out_a_pause_and_survives_refused_markup(server, running):
    links = " ".join(f"[`a{n}`](https://example.org/{n})" for n in range(150))
    async with running() as service:
        await service.send(Outgoing(id="links", chat=DM, text=links))
        assert [post["given"]["parse_mode"] for post in server.posts(OWNER)] == ["HTML", "HTML"]
        server.failures["sendMessage"] = [ApiError(429, "Wait", retry_after=1), bad_request("can't parse entities")]
        await service.send(Outgoing(id="a", chat=DM, text="**1 < 2** [see](https://example.org/?a&b)"))
        assert server.texts(OWNER)[-1] == "1 < 2 see (https://example.org/?a&b)"
        assert all(each["link_preview_options"]["is_disabled"] for each in server.given("sendMessage"))
        server.failures["sendMessage"] = [ApiError(429, "Wait", retry_after=600)]
        for _ in range(2):
            with pytest.raises(SymbioteError, match="pause") as caught:
                await service.send(Outgoing(id="b", chat=DM, text="Later."))
            assert not isinstance(caught.value, Undeliverable)
        server.blocked.add(GUEST)
        with pytest.raises(Undeliverable, match="blocked"):
            await service.send(Outgoing(id="c", chat=Chat("telegram", str(GUEST)), text="Hello."))


async def test_files_drafts_and_actions(server, running):
    files = File("n.ogg", "audio/ogg", b"OggS", voice=True), File("Übung 1.png", "image/png", b"png")
    async with running() as service:
        server.failures["sendPhoto"] = [bad_request("PHOTO_INVALID_DIMENSIONS")]
        sent = await service.send(Outgoing(id="a", chat=DM, text="One.", files=files))
        assert server.given("sendVoice") and server.given("sendDocument")[0]["document"][0] == "Übung 1.png"
        with pytest.raises(Undeliverable, match="50 MB"):
            await service.send(Outgoing(id="b", chat=DM, text="", files=(File("a", "a/b", bytes(51 << 20)),)))
        for kind, value in ("edit", "Two."), ("edit", "Two."), ("react", "❤️"):
            await service.act(Action(kind=kind, chat_id=DM.id, message_id=sent, value=value))
        assert server.texts(OWNER) == ["Two."] and server.messages[int(sent)]["reaction"]
        await service.working(Chat("telegram", str(GROUP), shared=True), "g", "A group gets none")
        for text in "", "**So", "**So", "**So** [far](https://a.example/1) b.example":
            await service.working(DM, "k", text)
        del server.methods["sendMessageDraft"]
        for text in "An old server", "is asked once":
            await service.working(DM, "k", text)
        drafts = [each["text"] for each in server.given("sendMessageDraft")]
        assert drafts == ["**So", "<b>So</b> far b.\u200bexample", "An old server"]


def test_slow_files_hold_up_nothing_and_an_album_outlasts_a_kill(server, daemon, model):
    daemon.configure(channels={"telegram": server.settings()}).start()
    server.stalled = True
    server.say(OWNER, OWNER, "read this", NOTE)
    eventually(lambda: server.given("getFile"))
    server.say(GUEST, GUEST, "/help")
    eventually(lambda: server.texts(GUEST))
    server.say(OWNER, OWNER, "/stop")
    assert "Stopped" in eventually(lambda: server.texts(OWNER))[0]
    server.say(OWNER, OWNER, file=("film.mp4", "video/mp4", bytes(21 << 20)))
    eventually(lambda: "20 MB" in server.texts(OWNER)[-1])
    with daemon.events(f"telegram:{OWNER}") as events:  # A reply that the kill kept from its record would come again.
        refusal = next(seq for kind, data, seq in events if kind == "reply.queued" and "20 MB" in data["text"])
        next(data for kind, data, _ in events if kind == "reply.delivered" and data["reply"] == refusal)

    server.say(OWNER, OWNER, "compare these", ("first.txt", "text/plain", b"1"), media_group_id="9")
    eventually(lambda: not server.updates)
    daemon.kill()
    server.stalled = False
    server.say(OWNER, OWNER, file=("second.txt", "text/plain", b"2"), media_group_id="9")
    daemon.start()
    eventually(lambda: len(server.texts(OWNER)) == 3)
    (album,) = [each for each in daemon.transcript(f"telegram:{OWNER}", "user") if "sent the file" in each]
    assert all(word in album for word in ("compare these", "first", "second"))
    eventually(lambda: "compare these" not in (daemon.state / "channels/telegram.jsonl").read_text(encoding="utf-8"))


def test_init_finds_the_owner_by_a_code_and_the_daemon_then_answers(server, daemon):
    daemon.configure(channels={"telegram": {"apiUrl": server.url}})
    refused = daemon.run("init", "--telegram-token", "-", "--telegram-owner", str(OWNER), input="1:wrong\n")
    assert "refused the bot token" in refused.stderr and not (daemon.home / ".env").exists()
    server.webhook = "https://example.org/hook"
    server.say(STRANGER, STRANGER, "/start")
    with terminal(daemon, "init", "--telegram") as screen:
        screen.answer("(not shown):", server.token)
        screen.answer("Remove the webhook?", "y")
        code = re.search(r"start=(\w+)", screen.expect("press Start"))[1]
        server.say(OWNER, OWNER, f"/start {code}")
        screen.expect("Next:")
    assert json.loads((daemon.home / "symbiote.json").read_bytes())["channels"]["telegram"]["owners"] == [str(OWNER)]
    assert read_env(daemon.home / ".env")["TELEGRAM_TOKEN"] == server.token and not server.updates
    daemon.start()
    server.say(OWNER, OWNER, "hello")
    assert eventually(lambda: server.texts(OWNER))
