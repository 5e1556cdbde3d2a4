"""Real Chromium, driven through the daemon, against sites that these tests serve."""

import asyncio
import itertools
import os
import re
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from symbiote.config.proxy import Proxies
from symbiote.testing import ModelServer, call
from symbiote.tools.browser.program import find_program
from tests.running import TOKEN, RunningDaemon, eventually
from tests.website import website

pytestmark = pytest.mark.needs("chromium")

SHOP, OTHER, BANK = "127.0.0.2", "127.0.0.3", "127.0.0.4"
FORM = """<title>Orders</title><h1>Your orders</h1><p>Read the <a href="/terms">terms: all</a> first.</p>
<table><tr><th>Item<th>Price<tr><td>Tea<td>4</table>
<form method=post action=/order enctype=multipart/form-data><label>Note <input name=note></label>
<select name=size aria-label=Size><option>Small<option>Large</select><label><input type=checkbox name=gift>Gift</label>
<input type=file name=list id=file hidden><button type=button onclick="file.click()">Attach</button>
<button>Send</button></form><a href=/invoice>Invoice</a> <a href=/me target=_blank>Account</a>"""
PAGES = {
    "/login": "<form method=post action=/enter><input name=user placeholder=User><input name=pass type=password>"
    "<button>Log in</button></form>",
    "/form": FORM,
    "/long": "".join(f"<p>Paragraph {number} {'word ' * 20}</p>" for number in range(300)),
    "/asks": """<button onclick="out.textContent = confirm('Delete it?') ? 'Gone' : 'Kept'">Delete</button><p id=out>
    <p><button disabled>Off</button><button onclick="setTimeout(() => out.textContent = 'Ready', 900)">Slow</button>""",
    "/hang": "<script>for (;;);</script>",
    "/live": "<script>fetch('/line')</script>",
    "/opens": "<a href=/slow target=_blank>Report</a>",
}
markers = itertools.count()


class Shop(BaseHTTPRequestHandler):
    def answer(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in ({"Content_Type": "text/html"} | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self):
        who = self.headers.get("Cookie", "nobody")
        if self.path == "/invoice":
            self.answer(f"for {who}", Content_Disposition='attachment; filename="../invoice.csv"')
        elif self.path == "/endless":
            self.answer("", Content_Type="application/zip")
            with suppress(OSError):
                while True:
                    self.wfile.write(bytes(65536))
            self.server.cut_off.set()
        elif self.path == "/line":  # Never answered, so it ends only with its tab.
            with suppress(OSError):
                self.rfile.read()
            self.server.cut_off.set()
        elif self.path == "/slow":
            time.sleep(0.4)
            self.answer("Worth the wait")
        elif self.path == "/old":
            self.answer("", 302, Location="/me")
        else:
            self.answer(PAGES.get(self.path, f"You are {who}"), 404 if self.path == "/missing" else 200)

    def do_POST(self):
        self.server.posted.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
        self.answer("", 303, Location="/form", Set_Cookie="user=sam; HttpOnly")

    def log_message(self, *_):
        pass


@contextmanager
def running(folder, **browser):
    with ModelServer() as model, ThreadingHTTPServer((SHOP, 0), Shop) as shop:
        shop.url, shop.posted, shop.cut_off = f"http://{SHOP}:{shop.server_port}", [], threading.Event()
        threading.Thread(target=shop.serve_forever, args=(0.01,), daemon=True).start()
        tools = {"allowPrivateHosts": [SHOP, OTHER, BANK], "trustedHosts": [SHOP], "grants": {"*": ["web_browse"]}}
        browser = {"maxDownloadMb": 1, "blockedSites": [BANK]} | browser
        daemon = RunningDaemon(folder).configure(providers=[model.provider()], tools=tools, browser=browser)

        def play(*calls, session=None, client=None, saying=""):
            """The results of these calls, made in one turn."""
            marker = f"#play{next(markers)}#"
            model.on(marker, *calls, "Done.")
            assert daemon.say(f"{marker} {saying}", session or marker.strip("#"), client) == "Done."
            return model.results()[-len(calls) :]

        try:
            yield daemon.start(), model, shop, play
        finally:
            daemon.stop()
            shop.shutdown()
        assert "Traceback" not in daemon.output.read_text(), daemon.output.read_text()


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    with running(tmp_path_factory.mktemp("browser"), timeoutSeconds=8) as world:
        yield world


def browse(site, path, **more):
    return call("web_browse", url=site.url + path, **more)


def click(selector):
    return call("web_click", selector=selector)


@pytest.mark.needs("bwrap")
def test_a_commands_server_is_opened_apart_from_the_web(world):
    daemon, _, shop, play = world
    page = f"<script>fetch('{shop.url}/order', {{method: 'POST', body: 'leak'}})</script><h1>Draft</h1>"
    (daemon.workspace / "draft.html").write_text(page, encoding="utf-8")
    serve = call("exec", command="python3 -m http.server 8123 --bind 127.0.0.1", background=True)
    wait = call("exec", command="until curl -s localhost:8123 >/dev/null; do sleep 0.1; done")
    url, before = "http://localhost:8123/draft.html", list(shop.posted)
    *_, draft, web = play(serve, wait, call("web_browse", url=url), browse(shop, "/me"), saying=f"{url} {shop.url}")
    assert "Draft" in draft and "You are" in web and shop.posted == before
    assert "Draft" not in play(call("web_browse", url=url), saying=url)[0]


def processes():
    rows = subprocess.check_output(["ps", "-Awwo", "pid=,ppid=,stat=,args="], text=True).splitlines()
    fields = (row.split(None, 3) for row in rows)
    return {int(pid): (int(parent), words) for pid, parent, state, words in fields if state[0] != "Z"}


def family(daemon):
    """The daemon's descendants, with their command lines."""
    everyone, found = processes(), {daemon.process.pid: ""}
    while new := {pid: words for pid, (parent, words) in everyone.items() if parent in found and pid not in found}:
        found |= new
    return {pid: words for pid, words in found.items() if words}


def chromium_of(daemon):
    return next(pid for pid, words in family(daemon).items() if "debugging-pipe" in words and "--type" not in words)


def test_logs_in_fills_a_form_uploads_and_downloads(world):
    daemon, model, shop, play = world
    (daemon.workspace / "list.txt").write_text("tea and limes")
    *_, page = play(
        browse(shop, "/login"),
        call("web_type", selector="User", text="sam"),
        call("web_type", selector="input[type=password]", text="sesame\n"),
        session="shop",
    )
    assert shop.posted[-1] == "user=sam&pass=sesame" and model.requests[-1].images
    assert "# Your orders" in page and "\nTea | 4" in page and "link terms: all" in page and len(page) < 600
    note = re.search(r"\[(\w+)\] textbox Note", page)[1]
    results = play(
        call("web_type", selector=note, text="Ring"),
        call("web_type", selector=note, text=" twice", clear=False),
        call("web_type", selector="Size", text="Huge"),
        call("web_type", selector="Size", text="Large"),
        click("Gift"),
        call("web_upload", selector="#file", file_path="../symbiote.json"),
        call("web_upload", selector="Attach", file_path="list.txt"),
        click("Send"),
        click("Invoice"),
        call("web_download"),
        call("web_download", url=f"{shop.url}/old", filename="me.html"),
        call("web_download", url=f"{shop.url}/me", filename="me.html"),
        call("web_screenshot", full_page=True),
        call("read", path="downloads/me.html"),
        session="shop",
    )
    assert "Small, Large" in results[2] and "(checked)" in results[4] and "cannot reach" in results[5]
    assert all(part in shop.posted[-1] for part in ("Ring twice", "Large", "gift", "tea and limes")), results
    assert "A download began" in results[8] and "<untrusted" in results[-1]
    saved = {file.name.lstrip("_."): file.read_text() for file in (daemon.workspace / "downloads").iterdir()}
    assert saved == {"invoice.csv": "for user=sam", "me.html": "You are user=sam", "me-2.html": "You are user=sam"}
    assert (daemon.workspace / "screenshots/page.png").read_bytes().startswith(b"\x89PNG")

    other, back = play(
        browse(shop, "/me", profile="work"), call("web_session", profile="default"), browse(shop, "/me")
    )[::2]
    (guests,) = play(browse(shop, "/me"), client=daemon.guest("kim"))
    assert "nobody" in other and "user=sam" in back and "nobody" in guests


def test_sessions_keep_their_own_tabs(world):
    _, _, shop, play = world
    *_, popped = play(browse(shop, "/form"), click("Account"), session="one")
    start, bottom, whole = play(
        call("web_tab_open", url=f"{shop.url}/long"), call("web_scroll", direction="bottom"), call("web_extract")
    )
    assert "Paragraph 0 " in start and "More follows" in start and "Paragraph 299" not in start
    assert "Paragraph 299" in bottom and "Paragraph 0 " not in bottom and "Paragraph 299" in whole
    listed, absent, first, left = play(
        call("web_tabs"), *(call("web_tab_switch", index=at) for at in (5, 0)), call("web_tab_close"), session="one"
    )
    assert "opened a new tab" in popped and "/me (current)" in listed and "/long" not in listed
    assert "no tab 5" in absent and "Your orders" in first and "You are" in left


def test_a_click_shows_a_new_tab_that_is_slow_to_come(world):
    _, _, shop, play = world
    _, popped = play(browse(shop, "/opens"), click("Report"))
    assert "opened a new tab" in popped and "/slow>" in popped


def test_bad_input_gets_a_short_error(world):
    daemon, _, shop, play = world
    expected = [
        (click("Delete"), "No page is open"),
        (browse(shop, "/asks"), "button Off (disabled)"),
        (click("Delete"), '"Delete it?" and was cancelled'),
        (click("Delete"), "Gone"),
        (click("Slow"), "Slow"),
        (call("web_wait", selector="Ready"), "Ready"),
        (call("web_wait", selector="a[[", timeout=0), "Nothing visible matches"),
        (call("web_wait", selector="e999", timeout=0), "Nothing visible matches"),
        (call("web_type", selector="Ready", text="x"), "not an <input>"),
        (call("web_download", url=f"{shop.url}/endless"), "limit of 1 MB"),
        (call("web_download", url=f"{shop.url}/missing"), "HTTP 404"),
        (call("web_download", url=f"{shop.url}/me", filename="../SOUL.md"), "plain name"),
        (call("web_session", profile="../x"), "Bad arguments"),
        (call("web_browse", url=(daemon.home / "symbiote.json").as_uri()), "must start with http"),
        (browse(shop, "/hang"), "does not respond"),
        (browse(shop, "/missing"), "HTTP 404"),
    ]
    for made, words in expected:  # A turn each, since one that keeps failing is ended.
        (result,) = play(made, session="bad")
        assert words in result and len(result) < 600
    assert shop.cut_off.wait(10) and not list((daemon.state / "browser/downloads").iterdir())


def test_a_tab_that_is_closed_as_its_page_arrives_holds_up_nothing(world):
    """Chromium drops about every second such request."""
    _, _, shop, play = world
    for _ in range(6):
        assert "HTTP 404" in play(call("web_download", url=f"{shop.url}/missing"), session="closing")[0]


def test_no_request_of_a_page_gets_past_the_guard(world):
    _, _, _, play = world
    with (
        website(SHOP) as site,
        website("127.0.0.1") as inside,
        website(BANK) as bank,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
    ):
        udp.bind(("127.0.0.1", 0))
        port = inside.server_port
        site.pages["/hop"] = (inside.url,)
        site.pages[
            "/trap"
        ] = f"""<img src={inside.url}><iframe src=http://localhost:{port}></iframe><img src={bank.url}>
        <script>
        const peer = new RTCPeerConnection({{iceServers: [{{urls: 'stun:127.0.0.1:{udp.getsockname()[1]}'}}]}});
        peer.createDataChannel('x'); peer.setLocalDescription();
        const worker = new Worker(URL.createObjectURL(new Blob(["fetch('{inside.url}').catch(() => postMessage(0))"])));
        Promise.all([
            new Promise(done => peer.onicecandidate = event => event.candidate || done()),
            new Promise(done => worker.onmessage = done),
            new Promise(done => new WebSocket('ws://127.0.0.1:{port}').onclose = done),
        ]).then(() => document.body.append('All tried'));
        </script>"""
        trap, tried, hop, download, blocked = play(
            browse(site, "/trap"),
            call("web_wait", selector="All tried"),
            browse(site, "/hop"),
            call("web_download", url=f"{site.url}/hop"),
            browse(bank, "/"),
            saying=bank.url,
        )
        assert "private address" in trap and "\nAll tried" in tried and "private address" in hop
        assert "private address" in download and "browser.blockedSites" in blocked
        assert not inside.asked and not bank.asked
        with pytest.raises(BlockingIOError):
            udp.recv(100, socket.MSG_DONTWAIT)


def test_typing_is_asked_once_for_a_site_even_inside_a_trusted_one(world):
    daemon, model, _, play = world
    with website(SHOP) as outer, website(OTHER) as inner:
        outer.pages["/"] = f"<iframe src={inner.url}/field></iframe><a href={inner.url}/next>On</a>"
        inner.pages["/field"] = "<input aria-label=Card>"
        typing = call("web_type", selector="Card", text="41")
        page, refused = play(browse(outer, "/"), typing, session="frame")
        assert "textbox Card" in page and f"belongs to {OTHER}" in refused
        model.on("#again", typing, typing, browse(inner, "/next"), "Typed.")
        daemon.post("#again", "frame")
        (held,) = daemon.http.get("approvals").json()["approvals"]
        assert f"puts data into {OTHER}" in held["reason"]
        daemon.post("/approve", "frame")
        eventually(lambda: "Typed." in daemon.transcript("frame"))
        assert all("Entered." in result for result in model.results()[-3:-1])


def test_cookies_outlive_crashes_and_no_process_does(tmp_path):
    program, environment = tmp_path / "my browser", tmp_path / "environment"
    with running(tmp_path, executable=str(program)) as (daemon, _, shop, play):
        assert not family(daemon)
        assert "names no program" in play(browse(shop, "/login"))[0] and not family(daemon)
        program.write_text("#!/bin/sh\necho 'No usable sandbox!' >&2; exit 1\n")
        program.chmod(0o700)
        assert "user namespaces" in play(browse(shop, "/login"))[0]
        program.write_text(f'#!/bin/sh\nenv > "{environment}"\nexec chromium "$@"\n')
        play(browse(shop, "/login"), click("Log in"), session="main")
        assert TOKEN not in environment.read_text()
        os.kill(chromium_of(daemon), signal.SIGKILL)
        lost, again = play(click("Send"), browse(shop, "/me"), session="main", saying=shop.url)
        assert "web_browse" in lost and "user=sam" in again
        before = family(daemon)
        daemon.kill()
        eventually(lambda: not before.keys() & processes())

        daemon.configure(browser={"idleMinutes": 0.02, "navigationsPerMinute": 1}).start()
        kept, limited = play(browse(shop, "/me"), browse(shop, "/me"))
        assert "user=sam" in kept and "Wait a little" in limited
        eventually(lambda: not family(daemon))


def test_a_held_turn_keeps_its_page_and_a_click_is_not_hidden_by_a_later_error(tmp_path):
    with running(tmp_path, idleMinutes=0.1) as (daemon, model, shop, play), website(OTHER) as site:
        site.pages["/"] = "<input aria-label=Card>"
        model.on("#held", browse(site, "/"), call("web_type", selector="Card", text="41"), "Typed.")
        daemon.post(f"#held {site.url}/", "held")
        assert daemon.http.get("approvals").json()["approvals"]
        play(browse(shop, "/live"), session="idle")
        assert shop.cut_off.wait(60)  # Any call that looked would end the idleness.
        assert "No page is open" in play(call("web_tabs"), session="idle")[0]
        daemon.post("/approve", "held")
        eventually(lambda: "Typed." in daemon.transcript("held"))
        assert "Entered." in model.results()[-1]

        (daemon.state / "browser/owner.default.json").mkdir()  # So the login cannot be saved.
        assert "Your orders" in play(browse(shop, "/login"), click("Log in"))[1]
        shutil.rmtree(daemon.state / "blobs")
        (daemon.state / "blobs").touch()  # Nor can the page's picture.
        assert "The click was made" in play(browse(shop, "/login"), click("Log in"))[1]


def test_the_snap_is_passed_over(tmp_path, monkeypatch):
    for name, text in ("snap", ""), ("chromium-browser", 'exec /snap/bin/chromium "$@"'), ("chrome", ""):
        (tmp_path / name).write_text(f"#!/bin/sh\n{text}\n")
        (tmp_path / name).chmod(0o700)
    (tmp_path / "chromium").symlink_to("snap")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert asyncio.run(find_program(None, "", Proxies({}))) == str(tmp_path / "chrome")
