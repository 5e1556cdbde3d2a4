import hashlib
import hmac
import itertools
import json
import socket
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from symbiote.testing import ModelServer, call
from tests.proxies import Handler
from tests.running import RunningDaemon, eventually

SECRET = "shared-by-two-agents-51f0c2"
ticks = itertools.count()


def signed(body, name="peer", secret=SECRET, age=0):
    timestamp = str(int((time.time() - age) * 1000) + next(ticks))
    signature = hmac.new(secret.encode(), f"{timestamp}.".encode() + body, hashlib.sha256).hexdigest()
    return {"ipc-agent-id": name, "ipc-timestamp": timestamp, "ipc-signature": signature}


def post(daemon, name="peer", **fields):
    body = json.dumps(fields).encode()
    return daemon.client(None).post("chat", content=body, headers=signed(body, name))


def ask(peer, text):
    return call("message", channel="ipc", chatId=peer, content=text)


@contextmanager
def away_at_first(daemon):
    """An address that hangs up on its first caller, and leads to the daemon afterwards."""
    callers = itertools.count()

    class Door(Handler):
        def handle(self):
            if next(callers):
                self.relay(socket.create_connection(("127.0.0.1", daemon.port)))

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Door) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()


@pytest.fixture
def pair(daemon, tmp_path):
    """A second daemon and its model. Each agent is in the other's keyring; neither is started."""
    with ModelServer() as model:
        other = RunningDaemon(tmp_path / "other").configure(providers=[model.provider()])
        daemon.configure(ipc={"id": "a", "keyring": {"b": {"secret": SECRET, "url": other.url}}})
        other.configure(ipc={"id": "b", "keyring": {"a": {"secret": SECRET, "url": daemon.url}}})
        yield other, model
        other.stop()


def test_a_signature_opens_one_route_once(daemon, model):
    daemon.configure(ipc={"id": "me", "keyring": {"peer": SECRET}}).start()
    http, body = daemon.client(None), b'{"text": "Hello"}'
    good = signed(body)
    for wrong in (
        signed(body, secret="another-secret"),
        signed(body, age=40),
        signed(body, age=-40),
        signed(body, name="nobody"),
        signed(b"{}"),
        good | {"ipc-timestamp": "9" * 6000},
        good | {"ipc-timestamp": "١٢".encode()},
        good | {"ipc-signature": "é".encode()},
        good | {"ipc-signature": b"\xff" * 6000},
        good | {"ipc-agent-id": b"\xff"},
        good | {"Content-Type": "multipart/form-data; boundary=x"},
        {"ipc-agent-id": "peer"},
    ):
        assert http.post("chat", content=body, headers=wrong).status_code == 401
    assert http.post("tasks", content=body, headers=good).status_code == 401
    assert http.get("sessions", headers=signed(b"")).status_code == 401
    assert post(daemon, text="Reflected", ipc={"from": "me", "to": "peer"}).status_code == 401
    assert post(daemon, text="For another", ipc={"from": "peer", "to": "third"}).status_code == 401
    assert post(daemon, text="Far", ipc={"hops": 7}).status_code == 403
    assert not model.requests

    assert http.post("chat", content=body, headers=good).json()["sessionId"] == "ipc:peer"
    upper = good | {"ipc-signature": good["ipc-signature"].upper()}
    for restart in False, True:
        if restart:
            daemon.kill().start()
        for again in good, upper:
            assert "has been used" in http.post("chat", content=body, headers=again).json()["error"]
    assert len(model.requests) == 1
    assert not daemon.files_with(SECRET)


def test_a_peer_is_a_guest_unless_the_keyring_says_otherwise_and_is_never_home(daemon, model):
    daemon.configure(ipc={"keyring": {"peer": SECRET, "twin": {"secret": SECRET, "role": "owner"}}}).start()
    daemon.say("My locker code is otter4471.")
    model.on("#save", call("write", path="a.txt", content="x"), "Done.")
    assert post(daemon, text="#save the locker code", sessionId="main").json()["sessionId"] == "ipc:peer:main"
    assert post(daemon, text="More", sessionId="ipc:peer:main").json()["sessionId"] == "ipc:peer:main"
    assert not any("otter4471" in seen.text for seen in model.requests[1:])
    assert not (daemon.workspace / "a.txt").exists()
    assert post(daemon, "twin", text="#save").json()["text"] == "Done."
    assert (daemon.workspace / "a.txt").exists()
    daemon.http.post("tasks", json={"text": "Water the fern", "inMinutes": 0.01}).raise_for_status()
    assert daemon.wait_for("reply.queued", containing="Water the fern")


def test_an_agent_asks_another_and_reads_the_answer_as_untrusted(daemon, model, pair):
    other, theirs = pair
    theirs.on("#open", "Until six.")
    model.on("#ask", ask("b", "#open"), "Asked.")
    with away_at_first(other.start()) as url:
        daemon.configure(ipc={"id": "a", "keyring": {"b": {"secret": SECRET, "url": url}}}).start().say("#ask")
    result = daemon.wait_for("tool.finished")
    assert (result["text"], result["untrusted"]) == ("Until six.", True)
    assert len(theirs.requests) == 1

    model.on("#lost", ask("c", "Anyone?"), "No.")
    daemon.say("#lost", "second")
    assert "can be reached: b" in model.results()[-1]


@pytest.mark.parametrize("through_sub_agents", [False, True])
def test_two_agents_that_always_write_back_come_to_an_end(daemon, model, pair, through_sub_agents):
    other, theirs = pair
    for each, script, peer in (daemon, model, "b"), (other, theirs, "a"):
        tools = {"allow": ["message"], "grants": {f"ipc:{peer}": ["message", "spawn"]}}
        each.configure(tools=tools, ipc=each.settings["ipc"] | {"maxHops": 3}).start()
        if through_sub_agents:
            script.on("#again", call("spawn", task="#relay"), "Handed on.")
            script.on("#relay", ask(peer, "#again"), "Relayed.")
        else:
            script.default = ask(peer, "#again")
    daemon.say("#again")

    def arrivals():
        sessions = [(each, s["id"]) for each in (daemon, other) for s in each.http.get("sessions").json()["sessions"]]
        return sum(len(each.transcript(name, "user")) for each, name in sessions if name.startswith("ipc:"))

    assert eventually(lambda: theirs.saw("hop limit of 3"))
    assert arrivals() == (3 if through_sub_agents else 7)


def test_a_question_back_is_refused_when_no_turn_is_free_to_answer_it(daemon, model, pair):
    other, theirs = pair
    daemon.configure(sessions={"maxConcurrent": 1}).start()
    other.configure(tools={"grants": {"ipc:a": ["message"]}}).start()
    model.on("#ask", ask("b", "#back"), "Asked.")
    theirs.on("#back", ask("a", "And you?"), "Fine.")
    assert daemon.say("#ask") == "Asked."
    assert "waiting for another agent" in theirs.results()[-1]


def test_the_example_runs(daemon):
    example = Path(__file__).parents[2] / "examples" / "two_agents.py"
    done = subprocess.run([sys.executable, example], env=daemon.env, capture_output=True, text=True, timeout=90)
    assert "The library says: We close at six." in done.stdout, done.stderr
