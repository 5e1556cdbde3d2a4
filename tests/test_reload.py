"""New settings reach a running daemon."""

import asyncio
import json
import sys
import threading
from pathlib import Path

import httpx
import pytest

from symbiote.channels.supervisor import Services
from symbiote.config.env import write_env
from symbiote.config.home import Home
from symbiote.config.load import load
from symbiote.config.reload import RESTART_ONLY
from symbiote.config.section import Section
from symbiote.config.settings import Settings
from symbiote.daemon.app import Daemon
from symbiote.daemon.reload import READ_ON_USE, STEPS
from symbiote.mcp.client import Servers
from symbiote.testing import ModelServer, Say, call
from symbiote.testing.telegram import TelegramServer
from symbiote.testing.telegram_methods import GUEST, OWNER, STRANGER
from tests.running import TOKEN, unused_port

RAW = {"command": sys.executable, "args": [str(Path(__file__).parent / "mcp/raw_server.py")]}


def replacing(old, new):
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return dict.fromkeys(old) | {key: replacing(old.get(key), value) for key, value in new.items()}


class Live:
    def __init__(self, home, model):
        self.home, self.model = home, model
        self.settings = {"webPort": 0, "providers": [model.provider()]}
        home.settings.write_text(json.dumps(self.settings), encoding="utf-8")
        self.daemon = Daemon(load(home))

    async def change(self, **changes):
        """Each key's value is replaced whole."""
        patch = {key: replacing(self.settings.get(key), value) for key, value in changes.items()}
        response = await self.http.patch("settings", json=patch)
        assert response.is_success, response.text
        self.settings |= changes
        return response.json()["restartNeeded"]

    async def get(self, path):
        return (await self.http.get(path)).json()

    async def say(self, text, session="main"):
        return (await self.http.post("chat", json={"text": text, "sessionId": session})).json()

    async def use(self, tool, /, **arguments):
        session = f"s{len(self.model.requests)}x"
        self.model.on(f"#{session}", call(tool, **arguments), "Done.")
        assert (await self.say(f"#{session}", session))["text"] == "Done."
        return self.model.results()[-1]


@pytest.fixture
async def live(tmp_path, model, monkeypatch):
    monkeypatch.delenv("SYMBIOTE_TOKEN", raising=False)
    home = Home(tmp_path / "home")
    home.create()
    write_env(home.env, "SYMBIOTE_TOKEN", TOKEN)
    live = Live(home, model)
    await live.daemon.start()
    options = {"headers": {"Authorization": f"Bearer {TOKEN}"}, "timeout": 30, "trust_env": False}
    async with httpx.AsyncClient(base_url=f"{live.daemon.url}/api/v1/", **options) as live.http:
        yield live
    await live.daemon.stop()


async def until(check):
    async with asyncio.timeout(20):
        while not check():
            await asyncio.sleep(0.02)


def test_every_key_is_live_or_waits_for_a_restart():
    live = {*READ_ON_USE, *(key for keys in STEPS.values() for key in keys)}
    for field in Settings.model_fields.values():
        keys, kind = [field.alias], field.annotation
        if field.alias not in live and isinstance(kind, type) and issubclass(kind, Section):
            keys = [f"{field.alias}.{each.alias}" for each in kind.model_fields.values()]
        assert all((key in live) != (key in RESTART_ONLY) for key in keys), keys


async def test_a_request_ends_on_the_old_provider_and_the_next_uses_the_new(live, model):
    model.on("#slow", Say("one two three", pause=0.3))
    await live.say("/model 1")
    slow = asyncio.create_task(live.say("#slow", "other"))
    await until(lambda: model.requests)
    with ModelServer() as second:
        await live.change(name="Marvin", providers=[second.provider(model="next")])
        await live.say("hi")
        assert "Marvin" in str(vars(second.requests[-1]))
        assert (await slow)["text"] == "one two three"
        await live.change(providers=[second.provider(model="next"), model.provider()])
        status = await live.get("status")
        assert (status["name"], [each["state"] for each in status["providers"]]) == ("Marvin", ["ok", "untried"])


@pytest.mark.parametrize(
    ("wrong", "named"),
    [
        ({"providers": [{"type": "olama"}]}, "providers"),
        ({"channels": {"telegram": {"owners": ["@me"]}}}, "channels.telegram.owners"),
        ({"tools": {"disabled": ["raed"]}}, "tools.disabled"),
        ({"cron": {"heartbeat": "often"}}, "cron.heartbeat"),
        ({"plugins": {"absent": {}}}, "plugins"),
        ({"agents": {"bot": {"module": "absent.py:bot"}}}, "agents.bot"),
    ],
)
async def test_a_wrong_value_changes_nothing(live, wrong, named):
    response = await live.http.patch("settings", json={"name": "Marvin", **wrong})
    assert response.status_code == 400 and named in response.json()["error"]
    assert (await live.get("status"))["name"] == live.daemon.config.settings.name == "Symbiote"


async def test_a_channel_is_added_changed_and_removed(live, model):
    with TelegramServer() as telegram:
        await live.change(channels={"telegram": telegram.settings()})
        telegram.say(OWNER, OWNER, "hello")
        await until(lambda: telegram.texts(OWNER))
        first = live.daemon.services[Services]["telegram"]
        write_env(live.home.env, "OTHER_KEY", "unrelated-secret")
        await live.change(name="Marvin")
        model.on("#slow", Say("one two three", hold=(changed := threading.Event())))
        telegram.say(GUEST, GUEST, "#slow")
        telegram.say(OWNER, OWNER, "#slow")
        await until(lambda: len(model.requests) == 3)
        assert live.daemon.services[Services]["telegram"] is first
        await live.change(channels={"telegram": telegram.settings(guests=[STRANGER])})
        telegram.say(STRANGER, STRANGER, "hello")
        await until(lambda: telegram.texts(STRANGER))
        changed.set()
        await until(lambda: "one two three" in telegram.texts(OWNER))
        await until(lambda: not any(each.state.turn or each.state.unsent for each in live.daemon.agent.loaded.values()))
        assert "one two three" not in telegram.texts(GUEST)

        telegram.down = True
        await live.http.post("tasks", json={"text": "Bread", "inMinutes": 0.001, "sessionId": f"telegram:{OWNER}"})
        await until(lambda: any(each.state.unsent for each in live.daemon.agent.loaded.values()))
        await live.change(channels={"telegram": telegram.settings()})
        telegram.down = False
        await until(lambda: any("Bread" in each for each in telegram.texts(OWNER)))
        await live.change(channels={})
        assert "telegram" not in (await live.get("status"))["channels"]


async def test_an_mcp_server_is_added_changed_and_removed(live):
    servers = live.daemon.services[Servers]
    write_env(live.home.env, "NOTES_MODE", "first")
    await live.change(mcpServers={"raw": RAW | {"trust": True, "env": {"MODE": "${NOTES_MODE}"}}})
    assert '"MODE": "first"' in await live.use("raw__environment")
    first = servers["raw"]
    write_env(live.home.env, "OTHER", "value")
    await live.change()
    assert servers["raw"] is first
    write_env(live.home.env, "NOTES_MODE", "second")
    await live.change()
    assert '"MODE": "second"' in await live.use("raw__environment")
    assert first.status().state != "connected"
    await live.change(mcpServers={})
    assert "no tool" in await live.use("raw__environment")
    assert (await live.get("status"))["mcpServers"] == {}


async def test_an_mcp_call_under_way_keeps_its_server_until_it_ends(live):
    await live.change(mcpServers={"raw": RAW | {"trust": True, "timeout": 3}})
    server = live.daemon.services[Servers]["raw"]
    await until(lambda: server.status().state == "connected")
    calling = asyncio.create_task(live.use("raw__hang"))
    await until(lambda: server.under_way._ends)
    await live.change(mcpServers={})
    assert "No answer came within 3 s" in await calling
    await until(lambda: server.status().state != "connected")


async def test_a_tightened_setting_binds_a_call_that_was_held_before(live, model):
    await live.change(tools={"ask": ["write"]})
    model.on("#write", call("write", path="a.txt", content="x"), "Done.")
    assert (await live.say("#write"))["outcome"] == "awaiting_approval"
    await live.change(tools={"disabled": ["write"]})
    await live.say("/approve")
    await until(lambda: len(model.requests) == 2)
    assert "no tool" in model.results()[-1] and not (live.home.workspace / "a.txt").exists()


@pytest.mark.needs("bwrap")
async def test_folders_come_and_go_and_their_hooks_stay(live, tmp_path):
    hook = tmp_path / "project/.git/hooks/pre-commit"
    for folder in "hooks", "objects", "refs":
        (hook.parents[1] / folder).mkdir(parents=True)
    (hook.parents[1] / "HEAD").write_text("ref: refs/heads/main\n")
    hook.write_text("echo mine")
    await live.use("process_start", command="sleep 60")
    assert "outside the workspace" in await live.use("read", path=str(hook))
    await live.change(tools={"folders": [str(tmp_path / "project")]})
    assert "echo mine" in await live.use("exec", command=f"cat {hook}")
    assert "echo mine" in await live.use("read", path=str(hook))
    await live.change(tools={})
    assert "echo mine" not in await live.use("exec", command=f"cat {hook}")
    assert hook.read_text() == "echo mine"


async def test_a_raised_cap_releases_a_delayed_task(live, model):
    await live.change(providers=[model.provider(price={"input": 1, "output": 1})], budget={"dailyUsd": 0})
    await live.http.post("tasks", json={"prompt": "#task", "inMinutes": 0.001})
    await until(lambda: any(each.retry_at for each in live.daemon.agent.loaded.values()))
    assert not model.requests
    await live.change(budget={"dailyUsd": 5})
    await until(lambda: model.requests)
    assert (await live.get("status"))["spend"]["dailyUsd"] == 5


async def test_the_other_parts_follow(live, model):
    await live.change(timezone="Europe/Berlin")
    await live.http.post("tasks", json={"text": "Tea", "cron": "0 9 * * *"})
    port = unused_port()
    nowhere = {"imap": f"imaps://127.0.0.1:{port}", "smtp": f"smtps://127.0.0.1:{port}"}
    waiting = await live.change(
        timezone="Asia/Tokyo",
        cron={"heartbeat": "0 9 * * *"},
        sessions={"maxReplyTokens": 777},
        memory={"reflect": False, "recallTokens": 0},
        voice={"reply": False},
        browser={"headless": False},
        ipc={"maxHops": 2},
        mail={"address": "me@example.com", "password": "mail-password", **nowhere},
        calendars={"home": {"url": f"http://127.0.0.1:{port}/home.ics"}},
        publicUrl="https://agent.example",
        webPort=1,
    )
    assert waiting == ["webPort"] and "webPort" in " ".join((await live.get("status"))["problems"])
    assert "T09:00:00+09:00" in json.dumps(await live.get("tasks"))
    await live.say("hi")
    assert all(each in str(vars(model.requests[-1])) for each in ("JST", "777", "mail_search", "calendar"))
    assert (await live.http.get("status", headers={"Host": "agent.example"})).is_success
    assert await live.change(webPort=0, mail=None) == []
    assert "no tool" in await live.use("mail_search")


async def test_a_replaced_token_ends_and_stays_hidden(live):
    write_env(live.home.env, "SYMBIOTE_TOKEN", "a-newer-owner-token")
    await live.change()
    assert (await live.http.get("status")).status_code == 401
    live.http.headers["Authorization"] = "Bearer a-newer-owner-token"
    (live.home.workspace / "a.txt").write_text(f"{TOKEN} a-newer-owner-token")
    assert "[redacted] [redacted]" in await live.use("read", path="a.txt")
