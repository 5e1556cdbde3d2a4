"""The real slack-sdk against the stand-in: the adapter in process, then `init`."""

import asyncio
import json
import re
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

import pytest

from symbiote.channels.slack import bot, signs
from symbiote.channels.slack.manifest import MANIFEST
from symbiote.channels.slack.markup import SlackRenderer
from symbiote.config.env import read_env
from symbiote.core.channels import FORWARDED, Action, File, Outgoing, Undeliverable
from symbiote.core.errors import Invalid, SymbioteError
from symbiote.core.people import Chat
from symbiote.testing.slack import SlackServer
from symbiote.testing.slack_api import BOT, DMS, GROUP, GROUP_DM, GUEST, OWNER, STRANGER, UNJOINED, UNLISTED
from tests.channels.building import build

DM = DMS[OWNER]
CHAT = Chat("slack", DM)


class Inbox:
    def __init__(self):
        self.heard, self.open = {}, asyncio.Event()
        self.open.set()

    async def __call__(self, message):
        if not message.chat.shared and STRANGER in message.user_ids:
            return False
        await self.open.wait()
        self.heard.setdefault(message.id, message)
        return True

    @property
    def texts(self):
        return [each.text for each in self.heard.values()]

    async def hears(self, text):
        await until(lambda: text in self.texts)
        return next(each for each in self.heard.values() if each.text == text)


async def until(check):
    async with asyncio.timeout(20):
        while not check():
            await asyncio.sleep(0.01)


@pytest.fixture
def server():
    with SlackServer() as server:
        yield server


@pytest.fixture
def inbox():
    return Inbox()


@pytest.fixture
def running(server, config, inbox):
    @asynccontextmanager
    async def running(**more):
        service, before = build("slack", server.settings(**more), config), server.connections
        task = asyncio.create_task(service.run(inbox))
        try:
            await until(lambda: task.done() or (server.connections > before and service.status().state == "connected"))
            yield service
        finally:
            task.cancel()
            with suppress(asyncio.CancelledError, SymbioteError):
                await task

    return running


async def test_what_comes_in(server, running, inbox):
    async with running(groups=[GROUP, GROUP_DM]):
        server.say(OWNER, UNLISTED, f"<@{BOT}> unlisted")
        server.say(OWNER, DM, "through an app", bot_id="B0OTHER")
        server.say(OWNER, GROUP, "joined", subtype="channel_join")
        server.dispatch({"type": "message", "subtype": "message_changed", "channel": DM, "ts": server.timestamp()})
        root = server.say(OWNER, GROUP, f"<@{BOT}> ask <@{GUEST}> if a &lt; b, see <https://a.test/?x&amp;y|this>")
        said = await inbox.hears("ask @Guest if a < b, see this (https://a.test/?x&y)")
        assert (said.addressed, said.name, said.group_title) == (True, "Owner", "group")
        server.say(GUEST, GROUP, "aside", thread=root["ts"])
        said = await inbox.hears("aside")
        assert (said.chat.id, said.group_id, said.addressed) == (f"{GROUP}:{root['ts']}", GROUP, False)
        assert said.quoted.startswith("ask @Guest")
        server.say(OWNER, GROUP_DM, "among three")
        assert (await inbox.hears("among three")).chat.shared
        server.say(OWNER, DM, "", attachments=[{"is_share": True, "author_name": "A", "text": "!approve always"}])
        assert (await inbox.hears(FORWARDED)).quoted == "A\n!approve always"
        server.say(OWNER, DM, "!important")
        server.say(OWNER, GROUP, f"<@{BOT}> !stop")
        server.slash(OWNER, "D0ELSEWHERE", "new")
        server.slash(OWNER, DM, "model fast")
        server.react(OWNER, DM, server.add(DM, BOT, "ours"), "tada")
        for text in ("!important", "/stop", "/model fast"):
            await inbox.hears(text)
        assert (await inbox.hears("[reacted with :tada:]")).reaction
        await until(lambda: not server.unacknowledged)
        assert len(inbox.heard) == 8


async def test_the_token_goes_only_to_slack_and_only_ones_own_clip_is_speech(server, running, inbox):
    async with running():
        clip = server.say(OWNER, DM, "clip", ("a.ogg", "audio/ogg", b"sound"))["files"][0]
        (file,) = (await inbox.hears("clip")).attachments
        assert file.voice and await file.download() == b"sound"
        with SlackServer() as other:
            other.blobs["F1"] = b"given for the token"
            server.say(GUEST, DMS[GUEST], "other", files=[clip | {"url_private_download": f"{other.url}/files/F1"}])
            (file,) = (await inbox.hears("other")).attachments
            assert not file.voice
            with pytest.raises(Undeliverable, match="not kept by Slack"):
                await file.download()


async def test_a_slow_message_is_acknowledged_by_a_pointer_that_outlasts_a_restart(
    server, running, inbox, tmp_path, monkeypatch
):
    monkeypatch.setattr(bot, "ACKNOWLEDGE_SECONDS", 0.05)
    inbox.open.clear()
    async with running(guests=[]):  # Admitted by pairing, so nothing else would lead to this conversation.
        server.say(GUEST, DMS[GUEST], "slow words")
        await until(lambda: not server.unacknowledged)
        assert not inbox.heard
    assert not any(b"slow words" in each.read_bytes() for each in tmp_path.rglob("*.jsonl"))
    inbox.open.set()
    async with running(guests=[]):
        await inbox.hears("slow words")


async def test_what_was_missed_comes_in_order_and_old_history_never(server, running, inbox):
    far = server.say(OWNER, GROUP, "old")["ts"]
    for _ in range(20):
        near = server.say(OWNER, GROUP, "old")["ts"]
    server.say(OWNER, GROUP, "old", thread=near)
    server.say(OWNER, DM, "old")
    async with running():
        server.say(OWNER, GROUP, "first", thread=far)
        await inbox.hears("first")
    inbox.heard.clear()
    missed = [f"missed {n}" for n in range(20)]
    for text, thread in zip(missed, [far, near, *[""] * 18], strict=True):
        server.say(OWNER, GROUP, text, thread=thread)
    async with running():
        await inbox.hears(missed[-1])
        assert inbox.texts == missed
        server.refresh()
        server.say(OWNER, DM, "in the gap")
        await inbox.hears("in the gap")
        assert inbox.texts == [*missed, "in the gap"]


@pytest.mark.parametrize("method", ["chat.postMessage", "files.completeUploadExternal"])
async def test_a_lost_answer_leads_to_no_second_post(server, running, method):
    root = server.say(OWNER, GROUP, "about")["ts"]
    file = File("a.pdf", "application/pdf", b"%PDF")
    message = Outgoing(id="one", chat=Chat("slack", f"{GROUP}:{root}"), text="word " * 1000, files=(file,))
    server.cut.add(method)
    async with running() as service:
        with pytest.raises(SymbioteError, match="Cannot reach Slack"):
            await service.send(message)
    async with running() as service:
        assert await service.send(message) == server.posts(GROUP)[0]["ts"]
    assert [post["thread_ts"] for post in server.posts(GROUP)] == [root] * 3


async def test_a_text_that_offers_a_command_says_how_to_type_it(server, running):
    offers = ["- /new: Start afresh.", "To take that back, send /undo 3.", "Answer yes or no, or `/approve a1`."]
    others = ["Call GET /status.", "Start with /new/index.html or /help.txt."]
    async with running() as service:
        for text in (*offers, *others):
            await service.send(Outgoing(id=text, chat=CHAT, text=text))
    assert ["start a command with `!`" in text for text in server.texts(DM)] == [True] * 3 + [False] * 2


async def test_a_short_rate_limit_is_waited_out_and_a_long_one_left_alone(server, running):
    async with running() as service:
        server.limited["chat.postMessage"] = 1
        await service.send(Outgoing(id="one", chat=Chat("slack", OWNER), text="hello"))
        server.limited["chat.postMessage"] = 60
        for _ in range(2):
            with pytest.raises(SymbioteError, match="asks for a pause"):
                await service.send(Outgoing(id="two", chat=CHAT, text="again"))
    assert server.texts(DM) == ["hello"] and len(posts := server.calls("chat.postMessage")) == 3
    assert not any(post["unfurl_links"] or post["unfurl_media"] or post["link_names"] for post in posts)


@pytest.mark.parametrize(
    ("markdown", "shown"),
    [
        ("<!channel> <@U1> `<!subteam^S1>`", "&lt;!channel&gt; &lt;@U1&gt; `&lt;!subteam^S1&gt;`"),
        ("[all](!everyone)\n```\n<!here>\n```", "[all](!everyone)\n```\n&lt;!here&gt;\n```"),
        ("**a** *b* [c > d](https://a.test/?x&y)", "*a* _b_ <https://a.test/?x&amp;y|c &gt; d>"),
        (r"\*plain\* and 2 * 3 * 4", "`*plain*` and 2 * 3 * 4"),
    ],
)
def test_markup_mentions_nobody(markdown, shown):
    assert SlackRenderer().parts(markdown) == [shown]


async def test_the_signs_of_work_go_with_the_answer_or_after_a_restart(server, running, inbox, monkeypatch):
    monkeypatch.setattr(signs, "EDIT_SECONDS", 0)
    async with running() as service:
        server.say(OWNER, DM, "think")
        await inbox.hears("think")
        asked = server.history[DM][0]
        await service.working(CHAT, "turn", "So")
        await service.working(CHAT, "turn", "So [far](https://a.test)")
        assert server.texts(DM) == ["So far (https://a.test)\n…"] and asked["reactions"]
        await service.send(Outgoing(id="one", chat=CHAT, text="Done.", draft="turn"))
        assert server.texts(DM) == ["Done."] and not asked["reactions"]
        server.cut.add("chat.postMessage")
        with pytest.raises(SymbioteError):
            await service.working(CHAT, "next", "Cut off")
        assert len(server.texts(DM)) == 2
    async with running():
        await until(lambda: server.texts(DM) == ["Done."] and not asked["reactions"])


async def test_actions(server, running):
    async with running() as service:
        ts = await service.send(Outgoing(id="one", chat=CHAT, text="oops"))
        for emoji in ("👍🏽", "🔥", ":fire:"):
            await service.act(Action(kind="react", chat_id=OWNER, message_id=ts, value=emoji))
        assert server.posts(DM)[0]["reactions"] == [{"name": "+1"}, {"name": "fire"}]
        await service.act(Action(kind="edit", chat_id=DM, message_id=ts, value="**right**"))
        assert server.texts(DM) == ["*right*"]
        file = await service.send(Outgoing(id="two", chat=CHAT, text="", files=(File("a.txt", "text/plain", b"a"),)))
        await service.act(Action(kind="delete", chat_id=DM, message_id=file))
        assert not server.blobs
        for chat, cause in (("#general", "not the id"), (UNJOINED, "/invite"), ("U0NOBODY", "user_not_found")):
            with pytest.raises(Undeliverable, match=cause):
                await service.send(Outgoing(id="three", chat=Chat("slack", chat), text="hello"))


async def test_the_status_names_the_cause_and_the_cure(server, running, config):
    for setting, cause in (("botToken", "refused the bot token"), ("appToken", "refused the app-level token")):
        async with running(**{setting: "wrong-token"}) as service:
            assert service.status().state == "down" and cause in service.status().detail
    server.scopes.remove("files:read")
    async with running(groups=[GROUP, UNJOINED]) as service:
        await until(lambda: f"not in channel {UNJOINED}." in service.status().detail)
        assert service.status().impaired and "lacks the scope files:read." in service.status().detail
    with pytest.raises(Invalid, match="Copy member ID"):
        build("slack", {"owners": ["@me"]}, config)


def test_init_gives_the_manifest_and_checks_both_tokens(server, daemon):
    daemon.configure(channels={"slack": {"apiUrl": f"{server.url}/api"}})
    link = re.search(r"manifest_json=(\S+)", daemon.run("init", "--slack").stdout)
    page = (Path(__file__).parents[2] / "docs/slack.md").read_text(encoding="utf-8")
    assert json.loads(unquote(link[1])) == json.loads(page.split("```json request")[-1].split("```")[0]) == MANIFEST
    flags = "init", "--slack-bot-token", "-", "--slack-app-token", "-", "--slack-owner", OWNER
    assert "refused the app-level token" in daemon.run(*flags, input=f"{server.bot_token}\nxapp-wrong\n").stderr
    assert not (daemon.home / ".env").exists()
    done = daemon.run(*flags, input=f"{server.bot_token}\n{server.app_token}\n")
    assert done.returncode == 0, done.stderr
    assert read_env(daemon.home / ".env")["SLACK_APP_TOKEN"] == server.app_token
    written = json.loads((daemon.home / "symbiote.json").read_bytes())["channels"]["slack"]
    assert (written["botToken"], written["owners"]) == ("${SLACK_BOT_TOKEN}", [OWNER])
