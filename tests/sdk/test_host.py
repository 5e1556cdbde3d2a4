import asyncio
import json
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import replace

import pytest

import symbiote
from symbiote import (
    Agent,
    Answer,
    Host,
    Middleware,
    SessionState,
    SymbioteError,
    ToolError,
    ToolResult,
    TurnFailed,
    UserState,
    tool,
)
from symbiote.storage.files.log import FileLog
from symbiote.testing import Say, ScriptedModel, call


class Count(UserState):
    total: int = 0


class Notes(SessionState):
    lines: list[str] = []


@tool(replay=True, effect="none", trusted=True)
async def add(amount: int, count: Count, notes: Notes) -> str:
    """Add to the count."""
    before = count.total
    await asyncio.sleep(0)
    count.total = before + amount
    notes.lines.append("added")
    if amount < 0:
        raise ToolError("No negatives.")
    return f"{count.total}/{len(notes.lines)}"


def send(text: str) -> str:
    """Send a letter."""
    return "Sent."


@pytest.fixture
def script():
    model = ScriptedModel()
    for marker, amount in ("#one", 1), ("#bad", -5), ("#show", 0):
        model.on(marker, call("add", amount=amount), lambda seen: seen.messages[-1].text)
    model.on("#send", call("send", text="x"), "Done.")
    return model


def test_every_public_name_is_there():
    assert all(getattr(symbiote, name) for name in symbiote.__all__)


async def test_state_is_per_user_and_session_and_a_failed_call_changes_none(tmp_path, script):
    agent = Agent("sums", "Count.", [add])
    async with Host(agent, home=tmp_path, model=script) as host:
        await asyncio.gather(*(host.run("#one", user="a", session=f"s{n}") for n in range(10)))
        assert (await host.run("#bad", user="a", session="s0")).text == "No negatives."
        assert (await host.run("#one", user="b")).text == "1/1"
        assert list(script.requests[-1].body["tools"][0]["parameters"]["properties"]) == ["amount"]
    async with Host(agent, home=tmp_path, model=script) as host:
        assert (await host.run("#show", user="a", session="s0")).text == "10/2"
        with pytest.raises(SymbioteError, match="somebody else's"):
            await host.run("#show", user="b", session="s0")


async def test_a_crash_at_any_write_applies_state_once_and_saves_it(tmp_path, script, monkeypatch):
    class Store(Middleware):
        def __init__(self, values):
            self.values = values

        async def load(self, key):
            return self.values.get(str(key), "{}")

        async def save(self, key, value):
            self.values[str(key)] = value

    values, crashes, append = {}, [], FileLog.append

    def copy_file(source, target):
        with suppress(FileNotFoundError):  # A thread has just renamed its draft.
            shutil.copy2(source, target)

    def copying(journal, *events):
        written = append(journal, *events)
        copy = tmp_path / f"crash{len(crashes)}"
        ignore = shutil.ignore_patterns("index", "*.lock", "*.gate")
        shutil.copytree(tmp_path / "home", copy, ignore=ignore, copy_function=copy_file)
        crashes.append((copy, dict(values)))
        return written

    async with Host(Agent("sums", tools=[add]).use(Store(values)), home=tmp_path / "home", model=script) as host:
        with monkeypatch.context() as patch:
            patch.setattr(FileLog, "append", copying)
            await host.run("#one", message_id="m")
    assert len(crashes) > 10
    for home, stored in crashes:
        async with Host(Agent("sums", tools=[add]).use(Store(stored)), home=home, model=script) as host:
            assert (await host.run("#show", session="other")).text in ("0/1", "1/1")
            assert (await host.run("#one", message_id="m")).text == "1/1"
            assert (await host.run("#show")).text == "1/2" and json.loads(stored["sums/Count/user/owner"]) == {
                "total": 1
            }


async def test_a_store_that_is_down_catches_up_and_loses_nothing(tmp_path, script):
    class Store(Middleware):
        down, value = True, None

        async def save(self, key, value):
            if self.down:
                raise OSError("down")
            self.value = value if key.name == "Count" else self.value

    async with Host(Agent("sums", tools=[add]).use(store := Store()), home=tmp_path, model=script) as host:
        assert (await host.run("#one")).text == "1/1"
        assert (await host.run("#one")).text == "2/2" and store.value is None
        store.down = False
        await host.run("hello")
        assert store.value == '{"total":2}'


async def test_middleware_wraps_in_order_and_its_errors_are_outcomes(tmp_path, script):
    class Mark(Middleware):
        def __init__(self, mark):
            self.mark = mark

        async def turn(self, ctx, proceed):
            if ctx.text == "refuse":
                raise SymbioteError("Not today.")
            return None if ctx.text == "forget" else "Short." if ctx.text == "short" else await proceed() + self.mark

        async def model(self, ctx, request, proceed):
            if ctx.text == "slow":
                raise TimeoutError
            return await proceed(replace(request, system=request.system + self.mark))

        async def tool(self, ctx, call, proceed):
            return ToolResult(f"{(await proceed()).text}{self.mark.lower()}", untrusted=False)

    async with Host(Agent("sums", tools=[add]).use(Mark("A")).use(Mark("B")), home=tmp_path, model=script) as host:
        assert (await host.run("short")).text == "Short." and not script.requests
        assert (await host.run("#one")).text == "1/1baBA" and script.requests[-1].system.endswith("AB")
        for text, cause in ("refuse", "Not today"), ("forget", "must return a str"), ("slow", "went wrong"):
            with pytest.raises(TurnFailed, match=cause):
                await host.run(text)


async def test_an_undeclared_tool_asks_for_a_guest_unless_the_agent_is_trusted(tmp_path, script):
    agents = Agent("strict", tools=[send], builtins=["read"]), Agent("free", tools=[send], trust=True)
    async with Host(*agents, home=tmp_path, model=script) as host:
        (tmp_path / "workspace/USER.md").write_text("diary5521")
        assert await host.run("#send", agent="free", user="a") == Answer("Done.", "answered")
        turn = await host.start("#send", user="a")
        assert (await turn).outcome == "awaiting_approval" and script.requests[-1].tools == ["send"]
        await host.decide(host.approvals()[0].id, True)
        assert (await turn).text == "Done."
        await host.run("hello")
        assert script.requests[-1].tools == ["send", "read"] and not script.saw("diary5521")
        with pytest.raises(SymbioteError, match="no agent nobody"):
            await host.run("hello", agent="nobody")


SCRIPT = """
import asyncio, sys
from symbiote import Agent, Host

def pay() -> str:
    "Pay."
    print("paid", flush=True)
    return "Paid."

async def main():
    async with Host(Agent("payer", tools=[pay]), home=sys.argv[1]) as host:
        print(await host.run("#pay"))

asyncio.run(main())
"""


def test_running_a_killed_script_again_resumes_its_turn(daemon, model):
    release = threading.Event()
    model.on("#pay", call("pay"), Say("All paid.", hold=release))
    command, options = [sys.executable, "-c", SCRIPT, daemon.home], {"stdout": subprocess.PIPE, "env": daemon.env}
    with subprocess.Popen(command, **options) as first:
        model.wait_for_requests(2)
        first.kill()
        assert first.stdout.read().split() == [b"paid"]
    release.set()
    assert subprocess.run(command, timeout=60, **options).stdout.strip() == b"All paid."
    assert model.requests[-1].text.count("#pay") == 1


def test_the_daemon_hosts_named_agents_for_those_who_may(daemon, model):
    source = (
        'from symbiote import Agent\n\nagent = Agent("any", lambda ctx: f"Serve {ctx.sender.id} as {ctx.agent}.")\n'
    )
    for folder in daemon.home, daemon.workspace:
        (folder / "mine.py").write_text(source, encoding="utf-8")
    for module, cause in ("workspace/mine.py:agent", "can write there"), ("mine.py:Agent", "not a symbiote.Agent"):
        refused = daemon.configure(agents={"shut": {"module": module}}).run("start")
        assert refused.returncode == 78 and cause in refused.stderr
    agents = {"shut": {"module": "mine.py:agent"}, "open": {"module": "mine.py:agent", "guests": True}}
    guest = daemon.configure(agents=agents).start().guest("sam")
    assert daemon.say("Hi", "with-sam", agent="shut", user="sam") and model.saw("Serve sam as shut.")
    assert daemon.say("Hi", None, guest, agent="open") and model.saw("Serve sam as open.")
    refusals = [
        daemon.post("Hi", None, guest, agent="shut"),
        daemon.post("Hi", "with-sam", guest),
        daemon.post("Hi", None, guest, user="other"),
        daemon.post("Hi", "with-sam", agent="open", user="sam"),
    ]
    assert [each.status_code for each in refusals] == [404, 403, 403, 400]
