"""One daemon, short of memory and CPU time, meets the largest inputs that it takes and those just past its limits."""

import json
import resource
import selectors
import socket
import sys
from contextlib import ExitStack

import pytest

from symbiote.api.guard import GUEST_STREAMS, OPEN_AT_ONCE
from symbiote.testing import ModelServer, Say, call
from symbiote.testing.stalls import stalls
from tests.running import RunningDaemon, eventually

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process")
SIZE = 2_000_000
WORDS = " ".join(f"W{number}" for number in range(SIZE // 8))
DEEP = json.loads("[" * 70 + "]" * 70)


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with ModelServer() as model:
        daemon = RunningDaemon(tmp_path_factory.mktemp("limits")).configure(providers=[model.provider()]).start()
        try:
            resource.prlimit(daemon.process.pid, resource.RLIMIT_DATA, (2**30, 2**30))
            resource.prlimit(daemon.process.pid, resource.RLIMIT_CPU, (60, 60))
            daemon.model = model
            daemon.say("Hello.")
            yield daemon
        finally:
            daemon.stop()


@pytest.fixture
def daemon(capped):
    before = len(stalls(capped.home))
    yield capped
    assert capped.say("Are you there?") == "Noted."
    capped.model.requests.clear()
    assert not (found := stalls(capped.home)[before:]), "\n".join(found)


def refused(response, status, cause):
    assert response.status_code == status and cause in response.text, response.text[:500]
    assert len(response.text) < 5000


def form(count, value="x"):
    part = f'--b\r\nContent-Disposition: form-data; name="text"\r\n\r\n{value}\r\n'
    return {"content": part * count + "--b--\r\n", "headers": {"Content-Type": "multipart/form-data; boundary=b"}}


def talk(*messages):
    return {"json": {"messages": list(messages)}}


REFUSALS = {
    "body": ("chat", {"json": {"text": "a" * 2 * SIZE}}, 413, "2 MB"),
    "nesting": ("chat", {"json": {"text": DEEP}}, 400, "64 levels"),
    "endless nesting": ("chat", {"content": "[" * SIZE}, 400, "too deeply"),
    "values": ("chat", {"json": {"images": [1] * 600_000}}, 400, "50,000 values"),
    "wrong values": ("memory/lookup", {"json": {"ids": [1] * 49_000}}, 400, "valid string"),
    "key": ("chat", {"json": {"ab_" * 600_000: 1}}, 400, "unknown key"),
    "fields": ("chat", form(30_000), 400, "too many fields"),
    "files": ("chat", {"files": [("file", ("a.txt", b"a"))] * 11}, 413, "10 files"),
    "file": ("chat", {"files": {"file": ("a.txt", b"a" * 26 * 2**20)}}, 413, "25 MB"),
    "messages": ("../../v1/chat/completions", talk(*[{"role": "user"}] * 10_001), 400, "10000"),
    "wrong messages": ("../../v1/chat/completions", talk(*[1] * 9000), 400, "messages[0]"),
    "fact": ("memory/facts", {"json": {"text": WORDS}}, 400, "400"),
    "task": ("tasks", {"json": {"text": WORDS, "inMinutes": 5}}, 400, "10,000"),
    "cron": ("tasks", {"json": {"text": "a", "cron": "1," * 900_000 + "1 * * * *"}}, 400, "cron"),
    "time": ("tasks", {"json": {"text": "a", "at": WORDS}}, 400, "at"),
    "prompt": ("hooks", {"json": {"prompt": WORDS}}, 400, "characters"),
    "settings": ("settings/key", {"json": {"key": "storage.url", "value": "a" * SIZE}}, 400, "200,000"),
    "database": ("settings/key", {"json": {"key": "storage.url", "value": "a" * 150_000}}, 400, "postgresql://"),
    "dotted key": ("settings/key", {"json": {"key": "[" * SIZE, "value": 1}}, 400, "Give a key"),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_a_request_past_a_limit_is_refused(daemon, name):
    path, content, status, cause = REFUSALS[name]
    refused(daemon.http.post(path, **content), status, cause)


def test_a_guest_cannot_hold_more_than_their_share_open(daemon):
    guest = daemon.guest("sam")
    daemon.say("Hello.", "sams", guest)
    with ExitStack() as held:
        for _ in range(GUEST_STREAMS):
            assert held.enter_context(guest.stream("GET", "sessions/sams/events")).status_code == 200
        refused(guest.get("sessions/sams/events"), 429, "event streams")
        head = f"Host: localhost\r\nAuthorization: {guest.headers['Authorization']}\r\nContent-Length: 9"
        address = "127.0.0.1", daemon.port
        unfinished = [held.enter_context(socket.create_connection(address)) for _ in range(OPEN_AT_ONCE["guest"])]
        for each in unfinished:
            each.sendall(f"POST /api/v1/chat HTTP/1.1\r\n{head}\r\n\r\n".encode())
        with selectors.DefaultSelector() as answered:  # A request of ours before the first refusal could take a place.
            for each in unfinished:
                answered.register(each, selectors.EVENT_READ)
            assert answered.select(20)
        refused(guest.get("sessions"), 429, "open at once")
        assert daemon.say("And me?") == "Noted."
    assert eventually(lambda: guest.get("sessions").is_success)


def test_a_webhook_takes_its_largest_post_and_no_more(daemon):
    url = daemon.http.post("hooks", json={"prompt": "Tell me."}).json()["url"]
    encoded = {"Content-Type": "application/x-www-form-urlencoded"}
    for content in {"content": "[" * 2**20}, {"content": "a=1&" * 2**18, "headers": encoded}, form(500, "a" * 1000):
        assert daemon.http.post(url, **content).status_code == 202
    refused(daemon.http.post(url, content="a" * SIZE), 413, "1 MB")
    refused(daemon.http.post(url, **form(15_000)), 400, "too many fields")
    eventually(
        lambda: all(run["outcome"] != "running" for run in daemon.http.get("hooks").json()["hooks"][0]["runs"]), 60
    )


def test_a_model_cannot_send_too_much(daemon):
    daemon.model.on("#deep", call("read", path=DEEP), "Done.")
    daemon.say("#deep", "deep")
    assert "64 levels" in daemon.model.results()[-1]
    daemon.model.on("#endless", Say("a" * 2 * SIZE))
    refused(daemon.post("#endless", "endless"), 502, "2 MB")


LARGEST = {
    "word": "a" * SIZE,
    "spaces": f"a{' ' * SIZE}b",
    "links": " ".join(f"a{number}.io" for number in range(SIZE // 11)),
    "digits": "1" * SIZE,
    "markers": "<untrusted" * (SIZE // 10),
    "words": WORDS,
}


@pytest.mark.parametrize("name", LARGEST)
def test_the_largest_message_is_answered(daemon, name):
    assert daemon.say(LARGEST[name], name) == daemon.say(LARGEST[name], f"{name}-2", user=name) == "Noted."


def test_a_long_search_or_command_is_bounded(daemon):
    assert daemon.http.get("memory/search", params={"q": WORDS[:7000]}).is_success
    refused(daemon.http.get("sessions", params={"q": WORDS[:7000]}), 400, "32 words")
    refused(daemon.http.get("sessions", params={"q": WORDS[:9000]}), 400, "8190")
    for command in "/forget", "/memory":
        assert "2,000 characters" in daemon.post(f"{command} {WORDS}", "commands").text
