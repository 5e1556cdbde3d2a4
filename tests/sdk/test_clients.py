import asyncio
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.async_api import async_playwright

from symbiote import Answer, Client, Delta, Reset, SymbioteError, ToolFinished, ToolStarted, TurnFailed
from symbiote.testing import Say, call
from tests.running import TOKEN, eventually, unused_port

AGENTS = '''
from symbiote import Agent, tool

def stamp() -> str:
    """Stamp the book."""
    with open("stamps", "a") as book:
        book.write("x")
    return "Stamped."

@tool(ask=True)
def refund() -> str:
    """Pay back."""
    return "Paid."

shop, bank = Agent("shop", "You sell.", [stamp, refund], trust=True), Agent("bank", "You lend.")
'''
PAGE = """async ([url, text]) => {
  const { Client } = await import(`${url}/static/client.js`);
  window.client ??= new Client({ token: () => window.mint() });
  window.events = [];
  for await (const event of await client.start(text)) events.push(event);
  return events;
}"""


@pytest.fixture
def site(tmp_path):
    (tmp_path / "site").mkdir()
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def shop(daemon, site):
    (daemon.home / "ours.py").write_text(AGENTS, encoding="utf-8")
    agents = {"shop": {"module": "ours.py:shop"}, "bank": {"module": "ours.py:bank", "guests": True}}
    return daemon.configure(agents=agents, webOrigins=[f"{site}/", "https://Shop.example:443"]).start()


def cut_off(model):
    """The answer stops half way the first time, and is whole the second."""
    answers = iter([Say("One two three four", hold=threading.Event()), "One two three four five."])
    model.on("#stamp", call("stamp"), lambda _: next(answers))


def on_screen(events):
    text = ""
    for event in events:
        text = "" if isinstance(event, Reset) else text + event.text if isinstance(event, Delta) else text
    return text


def mint(shop, **fields):
    return shop.http.post("tokens", json={"user": "visitor", **fields})


async def test_a_turn_is_followed_through_a_crash_with_nothing_doubled(shop, model):
    cut_off(model)
    model.on("#refund", call("refund"), "Refunded.")
    model.on("#fail", Say("No.", status=400))
    async with Client(shop.url, TOKEN) as client:
        turn, events, restart = await client.start("#stamp", agent="shop", message_id="a/b?{c}"), [], None
        async for event in turn:
            events.append(event)
            if isinstance(event, Delta) and not restart:
                restart = asyncio.create_task(asyncio.to_thread(shop.kill().start))
        await restart
        assert [type(each) for each in events if not isinstance(each, Delta | Reset)] == [
            ToolStarted,
            ToolFinished,
            Answer,
        ]
        assert on_screen(events) == events[-1].text == "One two three four five."
        assert (shop.folder / "stamps").read_text() == "x"
        assert await client.resume(turn.session, turn.message_id) == events[-1]
        assert await client.run("#stamp", agent="shop", message_id=turn.message_id) == events[-1]

        turn = await client.start("#refund", agent="shop", user="visitor")
        assert (await turn).outcome == "awaiting_approval"
        (held,) = await client.approvals()
        await client.decide(held.id, True)
        assert (held.tool, (await turn).text) == ("refund", "Refunded.")

        with pytest.raises(TurnFailed, match="No model answered"):
            await client.run("#fail")
        with pytest.raises(SymbioteError, match="has no message"):
            await client.resume(turn.session, "unknown")
        async with Client(shop.url, await client.mint_token("other", agent="shop")) as other:
            assert (await other.start("Hello.")).session == "agent:shop:main@other"
            with pytest.raises(SymbioteError, match="There is no session"):
                await other.resume(turn.session, turn.message_id)


async def test_a_daemon_that_stays_away_is_an_error_and_the_client_imports_none_of_it():
    async with Client(f"http://127.0.0.1:{unused_port()}", TOKEN, patience=0.1) as client:
        with pytest.raises(SymbioteError, match="cannot be reached"):
            await client.run("Hello.")
    code = "import sys; from symbiote import Client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name.split(".")[1] for name in loaded if name.startswith("symbiote.")} == {"core", "sdk"}


def test_a_token_is_held_to_its_agent_its_time_and_the_listed_origins(shop, model):
    wide, narrow = shop.guest("visitor"), shop.client(mint(shop, agent="shop", expiresIn=600).json()["token"])
    shop.say("Private.", "plain", wide, messageId="m")
    elsewhere = wide.post("tasks", json={"text": "Tea.", "inMinutes": 60, "sessionId": "plain"}).json()["id"]
    task = {"prompt": "Wake.", "inMinutes": 60}
    assert narrow.post("tasks", json=task).status_code == 403
    assert shop.say("Hello.", None, narrow) == "Noted."
    assert narrow.post("tasks", json={"text": "Pan.", "inMinutes": 60}).is_success
    assert [each["text"] for each in narrow.get("tasks").json()["tasks"]] == ["Pan."]
    assert [each["id"] for each in narrow.get("sessions").json()["sessions"]] == [
        narrow.get("me").json()["mainSession"]
    ]
    assert [each["id"] for each in narrow.get(f"{shop.url}/v1/models").json()["data"]] == ["shop"]
    asked = {"model": "symbiote", "messages": [{"role": "user", "content": "Hi."}]}
    title = {"model": "shop", "messages": [{"role": "user", "content": "### Task: a title. <chat_history>"}]}
    assert narrow.post(f"{shop.url}/v1/chat/completions", json=title).is_success
    assert "You sell." in model.requests[-1].system
    refused = [
        (404, shop.post("Hi.", None, narrow, agent="bank")),
        (400, shop.post("Hi.", "plain", narrow)),
        (403, shop.post("Hi.", None, narrow, user="other")),
        (404, narrow.post(f"{shop.url}/v1/chat/completions", json=asked)),
        (403, narrow.post("tasks", json=task | {"sessionId": "plain"})),
        (404, narrow.post(f"tasks/{elsewhere}/run")),
        *((404, narrow.get(f"sessions/plain/{part}")) for part in ("messages", "events", "turn?messageId=m")),
        (403, narrow.get("memory")),
        (404, mint(shop, agent="nobody")),
        (400, mint(shop, role="owner", expiresIn=60)),
        (400, mint(shop, expiresIn=0)),
    ]
    assert [got.status_code for _, got in refused] == [status for status, _ in refused]

    listed, asking = {"Origin": "https://shop.example"}, {"Access-Control-Request-Method": "POST"}
    anyone = shop.client("")
    for got in anyone.options("chat", headers=listed | asking), narrow.get("me", headers=listed):
        assert got.is_success and got.headers["Access-Control-Allow-Origin"] == listed["Origin"]
        assert "Access-Control-Allow-Credentials" not in got.headers
    assert {each.get("me", headers=listed).status_code for each in (shop.http, wide)} == {403}
    assert anyone.post("login", json={"token": TOKEN}, headers=listed).status_code == 403
    assert anyone.get("me", headers=listed | {"Cookie": f"symbiote-{shop.port}={TOKEN}"}).status_code == 401
    for origin in "https://other.example", "http://localhost:1", "null":
        got = anyone.options("chat", headers=asking | {"Origin": origin})
        assert got.status_code == 403 and "webOrigins" in got.text and "Access-Control-Allow-Origin" not in got.headers

    brief = shop.client(mint(shop, user="brief", expiresIn=5).json()["token"])
    with brief.stream("GET", "sessions/new/events") as stream, pytest.raises(Exception, match=r"closed|reset"):
        assert stream.status_code == 200
        stream.read()
    assert brief.get("me").status_code == 401 and "brief" not in shop.http.get("tokens").text
    shop.kill().start()
    assert eventually(lambda: shop.files_with('"table":"token"')) and narrow.get("memory").status_code == 403


@pytest.mark.needs("chromium")
async def test_a_page_of_another_origin_follows_a_turn_through_a_crash_and_a_new_token(shop, site, model):
    cut_off(model)
    async with Client(shop.url, TOKEN) as owner, async_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
        page = await (await playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)).new_page()
        lives = iter([6])  # The first token expires during the crash. Revoking it would end the guest, and the turn.
        await page.expose_function(
            "mint", lambda: owner.mint_token("visitor", agent="shop", expires_in=next(lives, 900))
        )
        await page.goto(site)
        running = asyncio.create_task(page.evaluate(PAGE, [shop.url, "#stamp"]))
        await page.wait_for_function("window.events?.some((event) => event.type === 'delta')")
        shop.kill()
        await asyncio.sleep(6)
        await asyncio.to_thread(shop.start)
        events = await running
        kinds = [each["type"] for each in events if each["type"] not in ("delta", "reset")]
        assert kinds == ["tool.started", "tool.finished", "answer"]
        texts = [
            Reset() if each["type"] == "reset" else each["type"] == "delta" and Delta(each["text"]) for each in events
        ]
        assert on_screen(texts) == events[-1]["text"] == "One two three four five."
        assert "empty" in await page.evaluate("client.run(' ').catch((error) => error.message)")

        await page.goto(site.replace("127.0.0.1", "localhost"))
        with pytest.raises(Exception, match="Failed to fetch"):
            await page.evaluate(PAGE, [shop.url, "Hello."])
