import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from symbiote.core.channels import ChannelStatus
from symbiote.core.events import ReplyDelivered
from symbiote.core.messages import ToolCall
from symbiote.core.people import Chat
from symbiote.storage.files.log import FileLog
from symbiote.testing import HANG, Say, ScriptedModel, call
from symbiote.tools.define import tool
from tests.inprocess import in_process, message, outcome
from tests.running import eventually


def test_a_new_message_cuts_the_request_short_and_both_get_one_answer(agent, model):
    model.on("Monday", Say("Booking it", hold=threading.Event()))
    model.on("Tuesday", "Tuesday, then.")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(agent.say, "Monday")
        model.wait_for_requests(1)
        assert agent.say("no, Tuesday") == first.result() == "Tuesday, then."
    assert agent.transcript() == ["Tuesday, then."] and "Monday" in model.requests[-1].text


def test_only_a_bare_stop_phrase_stops_and_a_full_queue_still_takes_it(daemon, model):
    model.default = HANG
    daemon.configure(sessions={"maxQueued": 3}).start()
    for text in "first", "Stop by the shop", "the waiter":
        assert daemon.post(text, wait=False, messageId=text).status_code == 202
    refused = daemon.post("one too many")
    assert refused.status_code == 429 and "not taken" in refused.json()["error"]
    assert "working" in daemon.say("/status")
    assert daemon.post("Never mind.").json()["outcome"] == "stopped"
    assert daemon.post("again", messageId="the waiter").json()["outcome"] == "stopped"
    model.default = "Heard."
    assert daemon.say("stop") == "Heard."


def test_commands_need_no_model_and_new_starts_afresh(agent, model):
    agent.say("zzqx")
    assert "/stop" in agent.say("/help") and "http: connected" in agent.say("/STATUS")
    assert "new conversation" in agent.say("/new") and len(model.requests) == 1
    agent.stop().start().say("/etc/hosts, what is it?")
    assert "zzqx" not in model.requests[-1].text and agent.transcript(role="user")[0] == "zzqx"


def test_the_prefix_is_the_same_across_turns_sessions_and_restarts(agent, model):
    (agent.workspace / "SOUL.md").write_bytes(b"\xef\xbb\xbfBe terse.\r\n<!-- a hint -->\r\n")
    agent.say("hi")
    agent.say("hi", "other")
    agent.stop().start().say("more")
    first, other, later = model.requests
    assert first.size <= 8000 and "Be terse." in first.system and "hint" not in first.system
    assert first.system == other.system and first.body["tools"] == later.body["tools"]
    assert later.body["messages"][:2] == first.body["messages"]


def test_an_idle_session_leaves_memory_and_comes_back_whole(daemon, model):
    daemon.configure(sessions={"idleMinutes": 0.002}).start().say("before the rest")
    eventually(lambda: daemon.http.get("status").json()["queue"]["sessionsInMemory"] == 0)
    assert daemon.http.get("sessions").json()["sessions"][0]["archived"]
    daemon.say("after it")
    assert "before the rest" in model.requests[-1].text


async def test_calls_without_effects_run_together_and_a_message_joins_at_the_next_step(tmp_path):
    meeting = asyncio.Barrier(3)

    @tool(effect="none", trusted=True)
    async def meet(n: int) -> str:
        """Returns only when all have come."""
        await meeting.wait()
        await meeting.wait()
        return str(n)

    model = ScriptedModel()
    model.on("#go", Say(calls=[ToolCall("meet", '{"n": 1}'), ToolCall("meet", '{"n": 2}')]))
    async with in_process(tmp_path, model, [meet]) as daemon:
        model.on("#also", "Both done.")
        await daemon.agent.accept(message("#go", id="m"))
        await meeting.wait()
        await daemon.agent.accept(message("#also"))
        await meeting.wait()
        assert (await outcome(daemon, message("#go", id="m"))).text == "Both done."
    assert model.results() == ["1", "2"] and len(model.requests) == 2


async def test_a_long_result_is_cut_and_kept_whole_in_a_file(tmp_path):
    @tool(trusted=True)
    async def flood() -> str:
        """Says a lot."""
        return "line\n" * 50_000

    model = ScriptedModel()
    model.on("#go", call("flood"), "Done.")
    async with in_process(tmp_path, model, [flood]) as daemon:
        await outcome(daemon, message("#go"))
    (kept,) = tmp_path.glob("workspace/.output/*")
    assert kept.stat().st_size == 250_000 and kept.name in model.results()[0] and len(model.results()[0]) < 21_000


async def test_replies_wait_in_order_for_a_channel_across_a_restart(tmp_path, monkeypatch):
    class Flaky:
        async def run(self, inbox):
            await asyncio.Event().wait()

        async def working(self, chat, key, draft):
            pass

        def __init__(self):
            self.up, self.tried, self.got = False, [], []

        def status(self):
            return ChannelStatus("down")

        async def send(self, outgoing):
            self.tried.append(outgoing.id)
            if not self.up:
                raise OSError("no network")
            self.got.append(outgoing.text)

    channel, model = Flaky(), ScriptedModel()
    monkeypatch.setattr("symbiote.daemon.wiring.channels.build_service", lambda name, context: channel)
    async with in_process(tmp_path, model, channels={"flaky": {}}) as daemon:
        for model.default in "one", "two":
            await outcome(daemon, message("hi", chat=Chat("flaky", "c")))
    channel.up = True
    async with in_process(tmp_path, model, channels={"flaky": {}}) as daemon:
        with daemon.agent.session("main").watch() as feed:
            async for item in feed:
                if isinstance(item, ReplyDelivered) and len(channel.got) == 2:
                    break
    assert channel.got == ["one", "two"] and len(set(channel.tried)) == 2


@pytest.mark.parametrize(
    ("reply", "shown"),
    [
        ("NO_REPLY", ""),
        (" **HEARTBEAT_OK**.\n", ""),
        ("```text\nNO_REPLY\n```", ""),
        ("<b>no_reply</b>", ""),
        ("NO\\_REPLY", ""),
        ("All is well. `HEARTBEAT_OK`", "All is well."),
        ("HEARTBEAT_OK\nThe disk is full.", "The disk is full."),
        ("No, *really*: NOT now", "No, *really*: NOT now"),
        ("No reply.", "No reply."),
        ("👍", "👍"),
        ("`" * 60 + " hello", "`" * 60 + " hello"),
        ("The key is sk-live-0123456789.", "The key is [redacted]."),
    ],
)
async def test_markers_and_secrets_are_never_shown_even_letter_by_letter(tmp_path, monkeypatch, reply, shown):
    class Spelling(ScriptedModel):
        async def complete(self, request, draft):
            for letter in reply:
                draft.add(letter)
            return await super().complete(request, lambda text: None)

    monkeypatch.setenv("SOME_API_KEY", "sk-live-0123456789")
    model = Spelling()
    model.default = reply
    async with in_process(tmp_path, model) as daemon:
        *live, last = [item async for item in daemon.agent.ask(message("thanks"))]
    assert "".join(getattr(item, "text", "") for item in live) == last.text == shown
    assert last.outcome == ("answered" if shown else "silent")


@pytest.mark.parametrize("streamed", [True, False])
async def test_a_caller_is_told_nothing_that_a_power_cut_could_take_back(tmp_path, monkeypatch, streamed):
    flushed, flush = [b""], FileLog._sync

    def watched(journal):
        before = journal.read()
        flush(journal)
        flushed.append(before if journal.name.startswith("sessions/") else flushed[-1])

    monkeypatch.setattr(FileLog, "_sync", watched)
    async with in_process(tmp_path, ScriptedModel()) as daemon:
        seen = [flushed[-1] async for _ in daemon.agent.ask(message("Hello"), streamed)]
    assert b"reply.queued" in seen[-1] and (b"inbound.accepted" in seen[0] or not streamed)
