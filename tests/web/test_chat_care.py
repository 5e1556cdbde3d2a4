"""The chat loses nothing and does nothing twice: double clicks, stops, drafts, errors, undo, and touch screens."""

import threading

from playwright.sync_api import expect

from symbiote.testing import Say, call
from tests.running import eventually
from tests.web.console import screen
from tests.web.test_chat import GIVE, box, press, send

STORED_FILES = """() => new Promise((resolve) => indexedDB.open("drafts").onsuccess = ({target}) => {
    target.result.transaction("files").objectStore("files").count().onsuccess = (event) => resolve(event.target.result);
})"""
TOO_SMALL = """() => [...document.querySelectorAll("button, select, textarea, summary, input, nav a, a.button")]
    .map((each) => each.matches("[type=checkbox], [type=radio]") ? each.closest("label") ?? each : each)
    .filter((each) => each.checkVisibility() && !each.matches(".unseen") && each.getBoundingClientRect().height < 43.9)
    .map((each) => each.outerHTML.slice(0, 120))"""


def waiting(agent):
    return len(agent.http.get("approvals").json()["approvals"])


def test_clicks_stops_drafts_marks_and_errors(daemon, model, console):
    agent = daemon.configure(tools={"ask": ["write"]}).start()
    model.on("#write", call("write", path="a.txt", content="x"), "Written.")
    for session in "one", "two", "three":
        agent.post("#write", session)
    page = console.open(agent, "people")
    log, approve = page.get_by_role("log"), page.get_by_role("button", name="Approve once")
    place = approve.first.bounding_box()
    page.mouse.click(place["x"] + 9, place["y"] + 9)
    approve.nth(2).wait_for(state="detached")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    expect(approve.first).to_be_enabled()
    assert waiting(agent) == 2
    console.tab_to(approve.first).down("Enter")
    expect(approve).to_have_count(1)
    console.tab_to(approve).down("Enter")  # The key is still held, so this is a repeat.
    page.keyboard.up("Enter")
    assert waiting(agent) == 1
    press(console, "Deny")

    model.on("#twice", call("write", path="b.txt", content="x"), call("write", path="c.txt", content="x"), "Both.")
    page.goto(f"{agent.url}/#/chat/errands")
    send(page, "#twice")
    page.get_by_role("button", name="Allow once").dblclick(delay=120)
    expect(page.locator(".approval.waiting")).to_contain_text("c.txt")
    press(console, "Deny")
    expect(log).to_contain_text("Both.")
    assert (agent.workspace / "b.txt").exists() and not (agent.workspace / "c.txt").exists()

    hold = threading.Event()
    model.on("#tale", Say("Once upon a **zeppelin** there was ", hold=hold))
    model.on("#queued", Say(hold=hold))
    send(page, "#tale")
    expect(log.locator(".draft")).to_contain_text("zeppelin")
    box(page).evaluate(GIVE, ["drop", "list.txt"])
    send(page, "#queued and the shopping")
    expect(log).to_contain_text("and the shopping")
    expect(page.locator(".composer.sending")).to_have_count(0)
    press(console, "Stop")
    expect(box(page)).to_have_value("#queued and the shopping")
    hold.set()
    page.get_by_role("link", name="Usage").click()
    expect(page.get_by_role("heading", name="Usage")).to_be_visible()
    page.get_by_role("link", name="Chat", exact=True).click()
    expect(page.get_by_role("button", name="Remove list.txt")).to_be_visible()
    page.reload()
    expect(page.get_by_role("button", name="Remove list.txt")).to_be_visible()
    expect(box(page)).to_have_value("#queued and the shopping")
    expect(log.locator(".answer", has_text="Unfinished")).to_contain_text("Once upon a zeppelin")
    expect(log.locator(".said", has_text="shopping")).to_contain_text("Not answered")
    console.fits("chat-partial")
    press(console, "Remove list.txt")
    send(page, "/forget all zeppelin")
    expect(log).not_to_contain_text("zeppelin")
    expect(log).to_contain_text("checkpoints")
    assert not agent.files_with("zeppelin")

    agent.say("The spare key is under the blue flowerpot.", "earlier")
    eventually(lambda: "flowerpot" in agent.http.get("memory/search?q=key").text)
    send(page, "Where is the spare key?")
    expect(log.locator(".recalled").last).to_contain_text("flowerpot")
    for mark in "Helpful", "Not helpful":
        log.locator(".recalled summary").last.click()
        control = log.locator(".recalled").last.get_by_role("button", name=mark, exact=True).first
        control.click()
        expect(control).to_have_attribute("aria-pressed", "true")
        page.reload()
        expect(log.locator(".recalled").last.locator("[aria-pressed=true]")).to_have_attribute("aria-label", mark)

    model.on("#refused", Say("invalid_api_key at shard 7", status=401))
    send(page, "#refused")
    expect(log.get_by_text("Replace the key in Settings")).to_be_visible()
    expect(log.get_by_text("shard 7")).to_be_hidden()
    console.tab_to(log.locator(".failed summary").last).press("Enter")
    expect(log.get_by_text("shard 7")).to_be_visible()
    console.check("chat-error")
    guest = agent.guest("gus")
    session = guest.post("chat", json={"text": "#refused"}).json()["sessionId"]
    told = guest.get(f"sessions/{session}/timeline").text
    assert "cannot answer" in told and "shard 7" not in told and "Settings" not in told

    agent.http.post("rooms", json={"name": "garden"}).raise_for_status()
    page.goto(f"{agent.url}/#/sessions/rooms/garden")
    page.get_by_role("link", name="Write in #garden").click()
    send(page, "Tulips?")
    expect(log).to_contain_text("Noted.")
    box(page).evaluate(GIVE, ["drop", "private.txt"])
    eventually(lambda: page.evaluate(STORED_FILES))
    page.reload()
    expect(page.get_by_role("button", name="Remove private.txt")).to_be_visible()
    assert page.evaluate(STORED_FILES) == 1
    console.expected.append("401")
    with page.expect_navigation():
        page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_visible()
    assert page.evaluate(STORED_FILES) == 0
    assert page.request.get(f"{agent.url}/api/v1/me").status == 401


def test_a_turns_changes_are_shown_and_undone(agent, model, console):
    for name, data in {"plan.md": b"beans\npeas\nkale\n", "old.png": b"\0\1", "notes.txt": b"one\n"}.items():
        (agent.workspace / name).write_bytes(data)
    script = "printf 'beans\\nleeks\\nkale\\n' > plan.md; rm old.png; echo two >> notes.txt; echo x > '<b>new.txt'"
    model.on("#tidy", call("exec", command=script), "Tidied.")
    agent.say("#tidy")
    (agent.workspace / "notes.txt").write_text("mine")
    page = console.open(agent, "chat")
    assert agent.http.get("checkpoints?sessionId=another").json() == {"checkpoints": []}
    press(console, "Changes")
    rows = page.get_by_role("dialog").get_by_role("listitem")
    expect(rows).to_contain_text(["changed since", "Added<b>new.txt", "Removedold.pngIt is not text", "Changedplan.md"])
    console.tab_to(rows.last.locator("summary")).press("Enter")
    expect(rows.last.locator("del, ins")).to_have_text(["- peas", "+ leeks"])
    console.check("changes")
    press(console, "Undo this turn")
    expect(page.get_by_role("dialog", name="Undone")).to_contain_text("Removed what was new: <b>new.txt")
    console.fits("undone")
    assert "peas" in (agent.workspace / "plan.md").read_text() and (agent.workspace / "notes.txt").read_text() == "mine"
    press(console, "Take this undo back")
    expect(page.get_by_role("dialog").last).to_contain_text("Removed what was new: old.png")
    assert "leeks" in (agent.workspace / "plan.md").read_text()
    assert [agent.http.get(f"checkpoints/{each}").status_code for each in ("99", "x", "9" * 30)] == [404] * 3


@screen("touch", width=390, theme="light", has_touch=True)
def test_on_a_touch_screen(agent, model, console):
    row = "| Tomatoes in the south bed | Water three times a week | Four litres each time | Harvest in late August |"
    model.default = f"| Crop | When | How much | Then |\n|-|-|-|-|\n{row}\n{row}"
    page = console.open(agent, "chat")
    box(page).tap()
    page.keyboard.type("one\ntwo")
    expect(box(page)).to_have_value("one\ntwo")
    page.get_by_role("button", name="Send").tap()
    table = page.locator(".answer .table")
    assert table.evaluate("pane => pane.scrollWidth > 1.5 * pane.clientWidth")
    console.fits("chat-table")
    for view in page.locator("#nav a:visible").evaluate_all("links => links.map((each) => each.hash)"):
        page.goto(f"{agent.url}/{view}")
        page.locator(f".view.{view[2:]} > :nth-child(2)").wait_for(state="attached")
        assert page.evaluate(TOO_SMALL) == [], view
        console.check(f"touch-{view[2:]}")

    console.expected.append("400")
    page.set_viewport_size({"width": 390, "height": 300})  # as with the keyboard open
    page.goto(f"{agent.url}/#/sessions/rooms")
    page.get_by_role("button", name="New room").tap()
    page.keyboard.type("Not A Name\n")
    expect(page.get_by_text("A room's name is")).to_be_in_viewport(ratio=1)
