import asyncio
import pickle
import re
import threading

from symbiote.agent.session import outcomes, snapshots
from symbiote.agent.session.state import State
from symbiote.testing import ScriptedModel, call
from tests.disk import files_with
from tests.inprocess import in_process, message, outcome


def replayed(session):
    state = State()
    for event in session.journal.forwards():
        state.apply(event)
    return state


async def test_a_snapshot_gives_what_a_replay_gives_and_keeps_nothing_forgotten(tmp_path, monkeypatch):
    monkeypatch.setattr("symbiote.daemon.app.chores", lambda _: ())  # Slow ones would end in a snapshot mid-test.
    monkeypatch.setattr(snapshots, "EVERY", 20)
    model = ScriptedModel()
    model.on("#list", call("read", path="."), "Listed.")
    texts = "The safe opens with 660412.", "#list", "/compact", "See example.org", "#list", "And more."
    async with in_process(tmp_path, model) as daemon:
        for number, text in enumerate(texts):
            await outcome(daemon, message(text, id=f"m{number}"))
    (snapshot,) = tmp_path.glob("state/index/sessions/*")
    (journal,) = tmp_path.glob("state/*/main-*.jsonl")
    whole, events = snapshot.read_bytes(), journal.read_bytes()

    with monkeypatch.context() as patch:
        patch.setattr("symbiote.storage.files.log.FileLog.load", lambda self: [] if self.path != journal else 1 / 0)
        async with in_process(tmp_path, model) as daemon:
            session, asked = daemon.agent.session("main"), len(model.requests)
            assert session.state == replayed(session)
            assert (await outcome(daemon, message("#list", id="m1"))).text == "Listed." and len(model.requests) == asked

    stale = b"other code\n" + pickle.dumps((None, State()))
    for kept, lines in (whole[:200], events), (stale, events), (whole, events.replace(b"And more", b"And less")):
        snapshot.write_bytes(kept)
        journal.write_bytes(lines)
        async with in_process(tmp_path, model) as daemon:
            assert (session := daemon.agent.session("main")).state == replayed(session)

    async with in_process(tmp_path, model) as daemon:
        await outcome(daemon, message("One after the snapshot."))
    async with in_process(tmp_path, model) as daemon:
        assert (session := daemon.agent.session("main")).state == replayed(session)
        assert b"660412" in snapshot.read_bytes()
        assert "Forgot" in (await outcome(daemon, message("/forget safe 660412"))).text
        assert not snapshot.exists()
    assert b"660412" not in snapshot.read_bytes()


async def test_a_message_whose_reply_has_left_memory_still_gets_it_and_starts_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(snapshots, "EVERY", 20)
    monkeypatch.setattr(outcomes, "RECENT", 2)
    model = ScriptedModel()
    model.default = lambda _: f"Answer {len(model.requests)}."
    answers = []
    for _ in "first", "after a restart":
        async with in_process(tmp_path, model) as daemon:
            for number in [*range(8)] * 2:
                answers.append((await outcome(daemon, message("Hello.", id=f"m{number}"))).text)
            session = daemon.agent.session("main")
            assert len(session.state.outcomes.recent) == 3 and session.state == replayed(session)
    assert answers == answers[:8] * 4 and len(set(answers)) == len(model.requests) == 8


async def test_a_long_chat_with_no_snapshot_is_replayed_off_the_loop(tmp_path, monkeypatch):
    model = ScriptedModel()
    async with in_process(tmp_path, model) as daemon:
        for text in "The safe opens with 660412.", "Two.", "Three.", "Four.":
            await outcome(daemon, message(text))
    monkeypatch.setattr(snapshots, "EVERY", 20)
    threads, apply = set(), State.apply

    def watched(state, event):
        if event.seq == 1 and event.message.session_id == "main":
            threads.add(threading.current_thread())
        apply(state, event)

    monkeypatch.setattr(State, "apply", watched)
    async with in_process(tmp_path, model) as daemon:
        await asyncio.gather(*(outcome(daemon, message(text)) for text in ("Five.", "Six.")))
    assert re.findall(r"Four|Five|Six", model.requests[-1].text) == ["Four", "Five", "Six"]
    async with in_process(tmp_path, model) as daemon:
        assert "Forgot" in (await outcome(daemon, message("/forget safe 660412", "other"))).text
        session = daemon.agent.session("main")
        assert threads and threading.current_thread() not in threads
        assert session.state == replayed(session) and not files_with(tmp_path / "state", "660412")
