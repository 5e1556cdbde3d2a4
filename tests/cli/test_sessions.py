import json
import signal
import subprocess

import pytest

from symbiote.testing import ModelServer, Say, call


def test_a_turn_is_shown_with_its_failover_tools_and_cost(daemon, model):
    assert "no sessions" in daemon.run("sessions", "list").stdout and not daemon.state.exists()
    with ModelServer() as broken:
        broken.default = Say("Out of order.", status=500)
        daemon.configure(providers=[broken.provider(), model.provider(price={"input": 3, "output": 15})]).start()
        model.on("#work", call("write", path="made.txt", content="x"), "Made.\x1b]0;title\x07\x9b")
        daemon.say("#work")
        daemon.say("Thanks.")
    daemon.http.put("sessions/main", json={"title": "Errands"})
    billed = daemon.http.get("usage").json()["sessions"]["main"]
    running = daemon.run("sessions", "show", "--json").stdout
    daemon.stop()

    whole = json.loads(running)
    assert whole["steps"] == json.loads(daemon.run("sessions", "export", "main", "--json").stdout)["steps"]
    steps = [step for step in whole["steps"] if step["turn"] == 1]
    assert [step["kind"] for step in steps] == [
        "attempt failed",
        "model",
        "tool",
        "result",
        "model",
        "reply",
        "turn ended",
    ]
    assert "Out of order" in steps[0]["text"] and steps[0]["name"] and steps[3]["durationMs"] is not None
    first, second = whole["turns"]
    assert (first["outcome"], first["tools"], first["failedAttempts"]) == ("answered", 1, 1)
    assert first["spent"]["usd"] == pytest.approx(steps[1]["spent"]["usd"] + steps[4]["spent"]["usd"])
    assert whole["spent"] == billed and billed["usd"] > second["spent"]["usd"] > 0

    shown = daemon.run("sessions", "show", "main").stdout
    assert all(word in shown for word in ("Errands", "write", "Made.", "attempt failed", "$0.0"))
    last = daemon.run("sessions", "show", "-n", 1).stdout
    assert "Thanks." in last and "Made." not in last
    daemon.run("sessions", "export", "-o", "chat.md")
    exported = (daemon.folder / "chat.md").read_text(encoding="utf-8")
    assert "Made." in exported and not set("\x1b\x07\x9b") & set(shown + exported + running)
    events = map(json.loads, daemon.run("sessions", "export", "--format", "jsonl").stdout.splitlines())
    assert "model.failed" in {each["type"] for each in events}
    assert json.loads(daemon.run("sessions", "list", "--json").stdout)["sessions"][0]["title"] == "Errands"
    missing = daemon.run("sessions", "show", "other")
    assert missing.returncode == 1 and "no session other" in missing.stderr


def test_tail_follows_and_a_guest_learns_nothing_of_a_failure(agent, model):
    guest = agent.guest("sam")
    agent.say("First.", "visit", guest)
    command = agent.command("sessions", "tail", "visit", "--json")
    with subprocess.Popen(command, env=agent.env, stdout=subprocess.PIPE) as tail:
        try:
            steps = map(json.loads, tail.stdout)
            assert next(steps)["text"] == "First."
            model.on("#fail", Say("The account acme-billing is closed.", status=403))
            assert agent.post("#fail", "visit", guest).status_code == 502
            assert next(step for step in steps if step["kind"] == "attempt failed")["turn"] == 2
        finally:
            tail.send_signal(signal.SIGTERM)
    failures = [
        each for each in guest.get("sessions/visit/timeline").json()["events"] if each["type"] == "model.failed"
    ]
    assert failures and not any(each["provider"] or "acme" in each["error"] for each in failures)
