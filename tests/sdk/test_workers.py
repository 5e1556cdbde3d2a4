import asyncio
import hmac
import json
import socket
import subprocess
import sys
import time
from pathlib import Path

import httpx
import pytest
from aiohttp import web

from symbiote import Host, SymbioteError, TurnFailed
from symbiote.testing import HANG, ScriptedModel, call
from tests.proxies import ProxyServer
from tests.running import eventually, unused_port

SECRET = "secret-for-worker-tests-51d0"


class Served:
    def __init__(self, server, folder):
        self.server, self.folder, self.port = server, folder, unused_port()
        self.hold = folder / "hold"

    def start(self):
        script = Path(__file__).with_name("served.py")
        self.process = subprocess.Popen([sys.executable, script, self.server, str(self.port), self.folder])
        eventually(self.is_up)
        return self

    def is_up(self):
        assert self.process.poll() is None
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()
        return self

    def entry(self, name, **more):
        return {"url": f"http://127.0.0.1:{self.port}/{name}", "secret": SECRET, **more}

    def effects(self):
        path = self.folder / "effects"
        return path.read_text().splitlines() if path.exists() else []


@pytest.fixture
def worker(request, tmp_path):
    served = Served(getattr(request, "param", "aiohttp"), tmp_path).start()
    yield served
    served.kill()


def echo(seen):
    return seen.messages[-1].text


def scripted(model):
    model.on("#add", call("add", amount=2), echo)
    model.on("#pay", call("pay"), echo)
    return model


def digest(first, body, secret=SECRET):
    """From the page on workers, with none of Symbiote's code."""
    return hmac.new(secret.encode(), f"{first}.".encode() + body, "sha256").hexdigest()


def signed(body, secret=SECRET, age=0):
    now = int((time.time() - age) * 1000)
    return {"X-Symbiote-Timestamp": str(now), "X-Symbiote-Signature": digest(now, body, secret)}


@pytest.mark.parametrize("worker", ["aiohttp", "asgi"], indirect=True)
async def test_tools_state_middleware_and_model_run_in_the_worker(worker, tmp_path):
    model = scripted(ScriptedModel())
    model.on("#bad", call("add", amount="many"), echo)
    model.on("#earn", call("earn"), echo)
    model.on("#seventy", "Set.")
    model.on("#rude", lambda seen: "Kind." if seen.system == "Be polite." else "Rude.")
    model.on("#hopeless", "Rude.")
    agents = {name: worker.entry(name) for name in ("plain", "house", "own")}
    async with Host(home=tmp_path / "home", model=model, settings={"agents": agents}) as host:

        async def say(text, agent):
            return (await host.run(text, agent=agent)).text

        assert [await say("#add", "plain") for _ in range(2)] == ["total 2", "total 4"]
        assert model.requests[-1].system.startswith("Keep count.")
        assert "Bad arguments for add" in await say("#bad", "plain")
        # The worker's Agent asks for trust and for exec. The owner has given neither.
        assert not model.saw("exec")
        assert (await host.run("#pay", agent="plain", user="guest-1")).outcome == "awaiting_approval"

        assert await say("#seventy", "house") == "Set. Regards."
        assert await say("#add", "house") == "<total 72> Regards."
        assert model.requests[-1].system.startswith("At 72.")
        assert await say("#rude", "house") == "Kind. Regards."
        assert len(model.requests[-1].messages) == 1 and not model.requests[-1].tools
        with pytest.raises(TurnFailed, match="more than 5 times"):
            await say("#hopeless", "house")
        (tmp_path / "Points").write_text('{"total": 10}')
        assert await say("#earn", "house") == "<11> Regards."
        assert json.loads((tmp_path / "Points").read_text()) == {"total": 11}

        asked = len(model.requests)
        assert await say("#closed", "house") == "Closed."
        assert await say("#add", "own") == "Own: total 5"
        assert len(model.requests) == asked

    with httpx.Client(base_url=f"http://127.0.0.1:{worker.port}", trust_env=False) as http:

        def post(body, headers=None):
            return http.post("/plain", content=body, headers=signed(body) if headers is None else headers)

        due = {"version": 1, "type": "tool_due", "key": "k1", "name": "pay", "arguments": {}, "session_id": "s"}
        due |= {"sender": {"id": "owner", "role": "owner"}, "chat": {"channel": "http", "id": "s"}}
        body = json.dumps(due).encode()
        for headers in {}, signed(body, "another-secret-altogether"), signed(body, age=60), signed(b"{}"):
            assert post(body, headers).status_code == 401
        assert "pay k1" not in worker.effects()
        first = post(body, headers := signed(body, age=1))
        assert first.json()["text"] == "paid"
        assert first.headers["X-Symbiote-Signature"] == digest(headers["X-Symbiote-Signature"], first.content)
        assert post(body, headers).status_code == 401
        assert post(body).json() == first.json()
        assert worker.effects().count("pay k1") == 1
        asking = {"system": "", "messages": [{"role": "user", "text": "#add"}], "tools": [], "max_tokens": 99}
        body = json.dumps({"version": 1, "type": "complete", "key": "k2", "request": asking}).encode()
        assert http.post("/own", content=body, headers=signed(body)).json()["message"]["calls"][0]["name"] == "add"
        assert "version 1, not 2" in post(b'{"version": 2}').json()["error"]
        assert [post(each).status_code for each in (b"\xff", b"[]", b'{"version": 1, "type": "x"}')] == [400] * 3
        assert post(b" " * (32 * 2**20 + 1)).status_code == 413


def test_killing_either_side_loses_nothing_and_repeats_no_effect(daemon, model, worker):
    scripted(model)
    daemon.configure(agents={"plain": worker.entry("plain", retries=8)}).start()

    def cut_off(text, session, victim):
        before = len(worker.effects())
        worker.hold.touch()
        assert daemon.post(text, session, agent="plain", wait=False).is_success
        eventually(lambda: len(worker.effects()) > before)
        victim.kill()
        worker.hold.unlink()
        victim.start()
        return daemon.wait_for("reply.queued", session)["text"], worker.effects()[before:]

    answer, effects = cut_off("#add", "a", worker)
    assert answer == "total 2"
    assert len(effects) == 2 and effects[0] == effects[1], "a replay has the same key"
    answer, effects = cut_off("#add", "b", daemon)
    assert answer == "total 2"
    assert len(effects) == 1, "the worker knew the key"
    for session, victim in ("c", worker), ("d", daemon):
        answer, effects = cut_off("#pay", session, victim)
        assert "the outcome is unknown" in answer
        assert len(effects) == 1
    assert [daemon.say("#add", session, agent="plain") for session in "ab"] == ["total 4"] * 2
    assert not daemon.files_with(SECRET)


class Foreign:
    """A worker written from the page on workers. `odd` lists what to do at the next triggers of each type."""

    def __init__(self):
        self.port, self.seen, self.odd = unused_port(), [], {}
        self.entry = {"url": f"http://127.0.0.1:{self.port}/w/", "secret": SECRET, "retries": 1}

    async def start(self):
        app = web.Application()
        app.router.add_post("/w/", self.handle)
        self.runner = web.AppRunner(app, handler_cancellation=True)
        await self.runner.setup()
        await web.TCPSite(self.runner, "127.0.0.1", self.port).start()

    async def handle(self, request):
        trigger, signature = await request.json(), request.headers["X-Symbiote-Signature"]
        self.seen.append(trigger | {"signature": signature})
        tools = [{"name": "pay", "description": "Pay.", "trusted": True}]
        usual = {
            "describe": {"type": "description", "tools": tools},
            "tool_due": {"type": "result", "text": "paid"},
            "model_replied": {"type": "accept"},
        }
        answer = (self.odd.get(trigger["type"]) or [usual.get(trigger["type"], {"type": "ask"})]).pop(0)
        if answer == "hang":
            await asyncio.Event().wait()
        if isinstance(answer, int):
            return web.Response(status=answer, text="its own words")
        body = answer if isinstance(answer, bytes) else json.dumps({"version": 1} | answer).encode()
        return web.Response(body=body, headers={"X-Symbiote-Signature": digest(signature, body)})

    def of(self, kind):
        return [each for each in self.seen if each["type"] == kind]


@pytest.fixture
async def foreign():
    await (made := Foreign()).start()
    yield made
    await made.runner.cleanup()


async def test_a_worker_is_reached_through_the_proxy(foreign, tmp_path, monkeypatch):
    agents = {"w": foreign.entry | {"url": foreign.entry["url"].replace("127.0.0.1", "worker.test"), "retries": 0}}
    with ProxyServer("socks5") as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        async with Host(home=tmp_path, model=scripted(ScriptedModel()), settings={"agents": agents}) as host:
            with pytest.raises(TurnFailed, match=r"cannot be reached\. The proxy"):
                await host.run("#pay", agent="w")
            proxy.routes["worker.test"] = "127.0.0.1"
            assert (await host.run("#pay", agent="w")).text == "paid"


async def test_a_worker_that_is_slow_down_or_talks_nonsense_fails_visibly(foreign, tmp_path):
    model = scripted(ScriptedModel())
    agents = {"w": foreign.entry | {"timeoutSeconds": 3, "toolTimeoutSeconds": 3}}
    async with Host(home=tmp_path, model=model, settings={"agents": agents}) as host:
        for kind, odd, error in [
            ("message", [b"<html>"], "makes no sense"),
            ("message", [{"type": "finish"}], "finish.text: Field required"),
            ("message", [{"type": "result", "text": ""}], "does not fit"),
            ("message", [{"type": "accept"}], "before there was one"),
            ("message", [{"type": "reply", "message": {}, "usage": {"usd": -1}}], "not between 0 and 1000"),
            ("message", [{"type": "reply", "message": {}, "usage": {"usd": 1e6}}], "not between 0 and 1000"),
            ("message", [{"version": 2}], "another version"),
            ("message", [b" " * (8 * 2**20 + 1)], "larger than 8 MB"),
            ("message", [{"type": "fail", "error": "Out of stock."}], "Out of stock"),
            ("message", [200], "without the right signature"),
            ("message", [307], "HTTP 307"),
            ("describe", [401], "HTTP 401. its own words"),
            ("describe", [{"type": "description", "tools": [{"name": "a", "description": ""}] * 2}], "one name"),
            ("message", [503, "hang"], "did not answer in 3 s"),
        ]:
            foreign.odd = {kind: odd}
            with pytest.raises(TurnFailed, match=error):
                await host.run("Hello.", agent="w")
        first, second = foreign.of("message")[-2:]
        assert first["key"] == second["key"] and first["signature"] != second["signature"]

        foreign.odd = {"message": [500]}
        assert (await host.run("#pay", agent="w")).text == "paid"
        for odd, told in ("hang", "unknown"), (500, "unknown"), (b"?", "unknown"), (401, "Nothing was run"):
            foreign.odd, before = {"tool_due": [odd]}, len(foreign.of("tool_due"))
            text = (await host.run("#pay", agent="w", session=f"s{before}")).text
            assert told in text and "own words" not in text
            assert len(foreign.of("tool_due")) == before + 1

        chosen = {"type": "reply", "message": {"calls": [{"name": "pay", "arguments": "{}", "id": "../same"}] * 2}}
        foreign.odd = {"message": [chosen]}
        await host.run("Pay twice.", agent="w")
        assert len({each["key"] for each in foreign.of("tool_due")[-2:]} - {"../same"}) == 2

        await foreign.runner.cleanup()
        with pytest.raises(TurnFailed, match="The worker of w cannot be reached"):
            await host.run("Hello.", agent="w")
        with pytest.raises(TurnFailed, match=r"^I cannot answer just now"):
            await host.run("Hello.", agent="w", user="guest-1")


async def test_a_call_that_never_arrived_is_sent_again(foreign, tmp_path, caplog):
    model = scripted(ScriptedModel())
    model.on("#late", lambda seen: (stops.append(asyncio.ensure_future(site.stop())), call("pay"))[1], echo)
    stops, site = [], next(iter(foreign.runner.sites))
    foreign.odd = {"message": [{"type": "ask", "review": False}]}
    async with Host(home=tmp_path, model=model, settings={"agents": {"w": foreign.entry | {"retries": 5}}}) as host:
        turn = await host.start("#late", agent="w")
        await asyncio.to_thread(eventually, lambda: "cannot be reached" in caplog.text)
        await web.TCPSite(foreign.runner, "127.0.0.1", foreign.port).start()
        assert (await turn).text == "paid"
    (due,) = foreign.of("tool_due")
    assert f"key {due['key']}" in caplog.text


async def test_a_decision_keeps_its_key_across_a_restart(foreign, tmp_path):
    model = ScriptedModel()
    model.on("#wait", HANG)
    options = {"home": tmp_path, "model": model, "settings": {"agents": {"w": foreign.entry}}}
    async with Host(**options) as host:
        await host.start("#wait", agent="w")
        await asyncio.to_thread(model.wait_for_requests, 1)
    model.on("#wait", "Back.")
    async with Host(**options) as host:
        assert (await host.run("#wait", agent="w")).text == "Back."
    first, second = foreign.of("message")
    assert first["key"] == second["key"]


@pytest.mark.parametrize(
    ("entry", "error"),
    [
        ({}, 'either "module" or "url"'),
        ({"module": "a:b", "url": "http://127.0.0.1/", "secret": SECRET}, 'either "module" or "url"'),
        ({"url": "http://127.0.0.1/"}, '"secret"'),
        ({"url": "http://127.0.0.1/", "secret": "short"}, "at least 16"),
        ({"module": "a:b", "trust": True}, '"trust" is for a worker'),
    ],
)
async def test_wrong_settings_are_named(tmp_path, entry, error):
    with pytest.raises(SymbioteError, match=error):
        await Host(home=tmp_path, settings={"agents": {"w": entry}}).__aenter__()


def test_a_worker_imports_none_of_the_daemon():
    code = "import sys; from symbiote import Agent, Worker; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "symbiote.sdk.worker" in loaded
    assert not {"symbiote.daemon", "symbiote.agent", "symbiote.providers", "aiohttp"} & set(loaded)
