import asyncio
import socket
from itertools import takewhile

import pytest
from aiohttp import web

from benchmarks.history import sentences, write_session
from symbiote.api import slow_readers
from symbiote.testing import ModelServer
from symbiote.testing.stalls import stalls
from tests.running import RunningDaemon, server_sent

TURNS = 1500


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with ModelServer() as model:
        daemon = RunningDaemon(tmp_path_factory.mktemp("heavy")).configure(providers=[model.provider()])
        write_session(daemon.state, "long", TURNS, sentences(1))
        try:
            daemon.start().say("Hello")
            yield daemon, model
        finally:
            daemon.stop()


@pytest.fixture
def daemon(served):
    before = stalls(served[0].home)
    yield served[0]
    assert stalls(served[0].home) == before


@pytest.mark.parametrize(
    ("name", "text", "start"),
    [
        ("slow-code", "```c\na" + " " * 9000 + "!\n```", '<pre><code class="language-c">a '),
        ("references", "[a]: https://example.com/" + "x" * 10_000 + "\n\n" + "[a] " * 2500, "<pre>[a]:"),
        ("cells", "|a" * 200 + "\n" + "|-" * 200 + "\n" + "a\n" * 300, "<pre>|a"),
        ("ordinary", "```python\nfor a in b: pass\n```", '<pre><code class="language-python"><span class="k">for'),
        ("one-reference", "[a]\n\n[a]: https://example.com/", '<p><a href="https://example.com/"'),
    ],
    ids=["slow-code", "references", "cells", "ordinary", "one-reference"],
)
def test_a_reply_that_is_dear_to_render_is_shown_more_plainly(daemon, served, name, text, start):
    served[1].on(f"#{name}", text)
    daemon.say(f"#{name}", name)
    events = daemon.http.get(f"sessions/{name}/timeline").json()["events"]
    [html] = [event["html"] for event in events if event["type"] == "reply.queued"]
    assert html.startswith(start) and len(html) < 2 * len(text) + 500


def test_a_long_reply_streams_whole_in_few_pieces(daemon, served):
    served[1].on("#words", text := " ".join(f"wörd{n}" for n in range(6000)))
    with daemon.http.stream("POST", "chat", json={"text": "#words", "sessionId": "words", "stream": True}) as response:
        pieces = [data["text"] for name, data, _ in server_sent(response) if name == "delta"]
    assert "".join(pieces) == text and len(pieces) < 2000


def test_all_of_a_long_chat_is_read_without_a_stall(daemon):
    with daemon.events("long") as events:
        ids = [seq for _, _, seq in takewhile(lambda event: event[0] != "reset", events)]
    assert ids == list(range(1, len(ids) + 1)) and len(ids) > 8 * TURNS
    assert len(daemon.http.get("sessions/long/messages").json()["messages"]) == 2 * TURNS
    assert len(daemon.http.get("sessions/long/export?format=json").json()["messages"]) == 2 * TURNS
    assert daemon.http.get("sessions/long/timeline?limit=500").json()["more"]


@pytest.mark.parametrize("streamed", [True, False])
async def test_a_client_that_stops_reading_is_dropped(monkeypatch, streamed):
    monkeypatch.setattr(slow_readers, "LOOK_SECONDS", 0.01)
    transports = asyncio.Queue()

    async def flood(request):
        transports.put_nowait(request.transport)
        if not streamed:
            return web.Response(body=bytes(30 << 20))
        await (response := web.StreamResponse()).prepare(request)
        while True:
            await response.write(bytes(10_000))

    app = web.Application()
    app.router.add_get("/", flood)
    slow_readers.drop_slow_readers(app)
    await (runner := web.AppRunner(app, handler_cancellation=True)).setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    with socket.create_connection(runner.addresses[0]) as client:
        client.sendall(b"GET / HTTP/1.1\r\nHost: a\r\n\r\n")
        transport = await transports.get()
        while not transport.is_closing():
            await asyncio.sleep(0.01)
        assert transport.get_write_buffer_size() == 0
    await runner.cleanup()
