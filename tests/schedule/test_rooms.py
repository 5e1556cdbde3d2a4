"""Rooms, threads and the mirror, through the running daemon."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from symbiote.testing import ModelServer, call
from tests.running import RunningDaemon, eventually


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with ModelServer() as model:
        daemon = RunningDaemon(tmp_path_factory.mktemp("rooms")).configure(providers=[model.provider()]).start()
        yield daemon, model
        daemon.stop()
    assert not model.faults


@pytest.fixture
def hook():
    """A webhook that answers with each of `statuses` in turn, and then with 200."""

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status = server.statuses.pop(0) if server.statuses else 200
            server.posts += [body] * (status == 200)
            self.send_response(status)
            self.end_headers()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Hook) as server:
        server.url, server.posts, server.statuses = f"http://127.0.0.1:{server.server_port}/1/hook7731", [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def texts(daemon, room, **query):
    return [each["text"] for each in daemon.http.get(f"rooms/{room}/messages", params=query).json()["messages"]]


def test_a_room_and_its_threads_are_sessions(world):
    daemon, model = world
    http = daemon.http
    assert {"heartbeat-log", "task", "reflection"} <= {each["name"] for each in http.get("rooms").json()["rooms"]}
    for name in ("garden", "garden-2"):
        assert http.post("rooms", json={"name": name}).is_success
    http.post("rooms/garden-2/messages", json={"text": "Elsewhere."})
    http.post("rooms/garden/messages", json={"text": "Dig."})
    session = http.post("rooms/garden/messages", json={"text": "Sow.", "thread": "peas"}).json()["sessionId"]
    daemon.say("When?", session)
    assert "Sow." in model.requests[-1].text and "Dig." not in model.requests[-1].text
    model.on("#note", call("message", channel="room", chatId="garden:peas", content="Water."), "Done.")
    daemon.say("#note")
    assert texts(daemon, "garden") == ["Dig.", "Sow.", "When?", "Noted.", "Water."]
    assert texts(daemon, "garden", thread="peas", limit=2) == ["Noted.", "Water."]
    assert [each["name"] for each in http.get("rooms/garden").json()["threads"]] == ["peas", ""]
    assert http.put("rooms/garden", json={"description": "Beds."}).json()["description"] == "Beds."
    assert http.delete("rooms/garden").is_success and http.get("rooms/garden").status_code == 404
    assert "Sow." in daemon.transcript(session)


def test_bad_input_and_guests_are_refused(world):
    daemon, _ = world
    http, guest = daemon.http, daemon.guest("sam")
    bad = [
        *(http.post("rooms", json={"name": name}) for name in ("", "A b", "../x", "task")),
        *(http.put("rooms/task", json={"webhook": url}) for url in ("hook", "http://", "http://127.0.0.1:x/")),
        http.post("rooms/task/messages", json={"text": " "}),
        http.post("rooms/task/messages", json={"text": "x", "thread": "a:b"}),
        http.delete("rooms/task"),
    ]
    assert [each.status_code for each in bad] == [400] * len(bad)
    tries = guest.get("rooms"), guest.get("rooms/task/messages"), daemon.post("Hi.", "room:task", guest)
    assert [each.status_code for each in tries] == [403] * 3


def test_the_mirror_splits_long_text_pings_nobody_and_repeats_no_part(world, hook):
    daemon, _ = world
    hook.statuses += [200, 429]
    made = daemon.http.post("rooms", json={"name": "news", "webhook": hook.url})
    text = "@everyone " + " ".join(f"word{n}" for n in range(700))
    daemon.http.post("rooms/news/messages", json={"text": text, "thread": "long"})
    daemon.wait_for("reply.delivered", "room:news:long")
    assert " ".join(post["content"] for post in hook.posts).split() == text.split()
    assert all(len(post["content"]) <= 2000 and post["allowed_mentions"] == {"parse": []} for post in hook.posts)
    hook.statuses.append(404)
    daemon.http.post("rooms/news/messages", json={"text": "Kept."})
    problem = eventually(lambda: daemon.http.get("rooms/news").json()["problem"])
    assert "404" in problem and "Kept." in texts(daemon, "news")
    assert "hook7731" not in made.text + problem + daemon.output.read_text(encoding="utf-8")
    assert not daemon.http.put("rooms/news", json={"webhook": ""}).json()["mirrored"]
