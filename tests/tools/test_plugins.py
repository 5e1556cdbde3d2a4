import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from symbiote.testing import call
from tests.plugins import install_example

SONG = {"name": "Blue Tide", "uri": "spotify:track:4iV5", "artists": [{"name": "The Samples"}]}
KEYS = {"clientId": "app", "clientSecret": "secret-of-the-app", "refreshToken": "refresh-for-tests"}


class Spotify(BaseHTTPRequestHandler):
    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.server.seen.append(f"{self.command} {self.path} {body}".strip())
        status, value = 204, None
        if self.path == "/token":
            known = self.headers["Authorization"] == "Basic " + base64.b64encode(b"app:secret-of-the-app").decode()
            status, value = (200, {"access_token": "access-for-tests", "expires_in": 3600}) if known else (400, {})
        elif self.headers["Authorization"] != "Bearer access-for-tests":
            status = 401
        elif self.path.startswith("/search"):
            status, value = 200, {"tracks": {"items": [SONG, None]}}
        elif self.path == "/me/player":
            status, value = 200, {"is_playing": True, "device": {"name": "Kitchen"}, "item": SONG}
        elif self.path == "/me/player/next":
            status, value = 404, {"error": {"status": 404, "reason": "NO_ACTIVE_DEVICE"}}
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(value).encode() if value else b"")

    do_GET = do_PUT = do_POST = answer


@pytest.fixture
def spotify():
    with ThreadingHTTPServer(("127.0.0.1", 0), Spotify) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def test_the_example_controls_playback(daemon, model, spotify):
    install_example(daemon, "spotify_tools")
    daemon.configure(plugins={"spotify": KEYS | {"apiUrl": spotify.url, "tokenUrl": f"{spotify.url}/token"}}).start()
    model.on(
        "#music",
        call("spotify_play", uri=SONG["uri"]),
        call("spotify_volume", percent=30),
        call("spotify_volume", percent=300),
        call("spotify_control", action="next"),
        call("spotify_search", query="blue & tide"),
        call("spotify_now_playing"),
        "Enjoy.",
    )
    assert daemon.say("#music") == "Enjoy."
    assert spotify.seen == [
        "POST /token grant_type=refresh_token&refresh_token=refresh-for-tests",
        'PUT /me/player/play {"uris": ["spotify:track:4iV5"]}',
        "PUT /me/player/volume?volume_percent=30",
        "POST /me/player/next",
        "GET /search?q=blue+%26+tide&type=track&limit=5",
        "GET /me/player",
    ]
    *_, loud, skipped, found, playing = model.results()
    assert "Bad arguments" in loud and "No device is active" in skipped
    assert "Blue Tide by The Samples" in found and "<untrusted" in found and "Playing on Kitchen" in playing
    assert "spotify_play" in model.requests[0].system


def test_a_plugin_is_imported_only_when_named(daemon):
    install_example(daemon, "spotify_tools")
    (daemon.folder / "site" / "spotify_tools.py").write_text("raise RuntimeError('it was imported')")
    assert "spotify" not in daemon.start().http.get("tools").text
    failed = daemon.stop().configure(plugins={"spotify": KEYS}).run("start")
    assert failed.returncode and "plugins.spotify failed to load (RuntimeError: it was imported)" in failed.stderr


@pytest.mark.parametrize(
    ("plugins", "cause"),
    [({"spotfy": {}}, 'installed one is "spotify"'), ({"spotify": {"clientID": ""}}, "plugins.spotify: unknown key")],
)
def test_a_wrong_section_is_named(daemon, plugins, cause):
    install_example(daemon, "spotify_tools")
    failed = daemon.configure(plugins=plugins).run("start")
    assert failed.returncode and cause in failed.stderr and "Traceback" not in failed.stderr
