"""The chat view, in a real browser against the running daemon."""

import io
import threading
import wave

from PIL import Image
from playwright.sync_api import expect

from symbiote.testing import HANG, Say, call
from tests.running import eventually
from tests.web.console import PHONE

CODE = 'from pathlib import Path\n\nfor line in Path("beds.csv").read_text().splitlines()[1:]:\n'
CODE += '    crop, litres = line.split(",")\n    print(f"{crop}: {float(litres) * 3} l a week")  # three waterings'
PLAN = f"I saved the plan. The **tomatoes** need the most, since their bed is in full sun.\n\n```python\n{CODE}\n```"
GIVE = """(box, [kind, name]) => {
    const data = new DataTransfer();
    data.items.add(new File(["some words"], name, {type: "text/plain"}));
    const options = {bubbles: true, cancelable: true, dataTransfer: data, clipboardData: data};
    box.dispatchEvent(kind === "drop" ? new DragEvent(kind, options) : new ClipboardEvent(kind, options));
}"""


def box(page):
    return page.get_by_role("textbox", name="Message")


def send(page, text):
    box(page).fill(text)
    box(page).press("Enter")


def press(console, name):
    console.tab_to(console.page.get_by_role("button", name=name, exact=True)).press("Enter")


@PHONE
def test_a_conversation_with_tools_memories_files_and_approvals(daemon, model, console):
    agent = daemon.configure(tools={"ask": ["edit"]}).start()
    agent.say("The tomatoes in my garden are in full sun, and I water the beds three times a week.", "earlier")
    page = console.open(agent, "chat")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    log = page.get_by_role("log")
    expect(page.get_by_role("heading", name="Hello")).to_be_visible()
    console.fits("chat-empty")

    model.on("watering plan", call("write", path="beds.csv", content="crop,litres\ntomatoes,4\nbeans,2"), PLAN)
    console.tab_to(box(page)).type("Make a watering plan for the tomatoes and beans in my garden")
    page.keyboard.press("Enter")
    press(console, "Copy answer")
    expect(page.get_by_text("Copied.")).to_be_visible()
    press(console, "Copy code")
    eventually(lambda: page.evaluate("navigator.clipboard.readText()") == CODE)
    expect(log.locator("pre .k").first).to_have_text("for")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Make a watering plan")
    assert page.get_by_role("heading", level=1).bounding_box()["width"] > 130
    expect(page.get_by_role("meter")).not_to_have_attribute("aria-valuenow", "0")
    console.tab_to(log.locator(".recalled summary")).press("Enter")
    press(console, "Helpful")
    expect(page.get_by_role("button", name="Helpful", exact=True)).to_have_attribute("aria-pressed", "true")
    page.evaluate("toasts.replaceChildren()")
    box(page).focus()
    console.fits("chat-answer")
    console.tab_to(log.locator(".tool summary")).press("Enter")
    with page.expect_download() as download:
        log.get_by_role("link", name="beds.csv").click()
    assert "tomatoes,4" in download.value.path().read_text()

    model.on("#edit", call("edit", path="beds.csv", oldText="beans", newText="peas\u202e"), "That is settled.")
    send(page, "#edit")
    expect(page.get_by_role("group", name="Approval for edit")).to_contain_text("peas\\u{202e}")
    console.check("chat-approval")
    press(console, "Deny")
    expect(log).to_contain_text("That is settled.")
    assert agent.post("#edit", "elsewhere").json()["outcome"] == "awaiting_approval"
    page.goto(f"{agent.url}/#/chat/elsewhere")
    expect(page.get_by_role("heading", level=1)).to_have_text("#edit")
    press(console, "Allow once")
    expect(log).to_contain_text("That is settled.")
    assert "peas" in (agent.workspace / "beds.csv").read_text(encoding="utf-8")

    press(console, "New chat")
    expect(page.get_by_role("heading", name="Hello")).to_be_visible()
    picture, sound = io.BytesIO(), io.BytesIO()
    Image.radial_gradient("L").save(picture, "PNG")
    with wave.open(sound, "wb") as writer:
        writer.setparams((1, 2, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(16_000))
    page.locator("input[type=file]").set_input_files(
        [
            {"name": "leaf.png", "mimeType": "image/png", "buffer": picture.getvalue()},
            {"name": "birds.wav", "mimeType": "audio/wav", "buffer": sound.getvalue()},
        ]
    )
    for gift in (["drop", "dropped.txt"], ["paste", "pasted.txt"], ["paste", "unwanted.txt"]):
        box(page).evaluate(GIVE, gift)
    press(console, "Remove unwanted.txt")
    (agent.workspace / "shot.png").write_bytes(picture.getvalue())
    model.on("#look", call("read", path="shot.png"), "I see them.")
    send(page, "#look")
    expect(log).to_contain_text("I see them.")
    expect(log.locator(".said a.chip")).to_contain_text(["dropped", "pasted"])
    for place in (".said img", ".tool img"):
        expect(log.locator(place)).to_have_js_property("naturalWidth", 256)
    assert log.locator("audio").evaluate("audio => audio.play().then(() => audio.error)") is None
    console.fits("chat-files")

    model.on("#delegate", call("spawn", task="#child"), "It is on its way.")
    model.on("#child", call("edit", path="beds.csv", oldText="tomatoes", newText="kale"), "The child is done.")
    send(page, "#delegate")
    expect(page.get_by_role("group", name="Approval for edit")).to_contain_text("From sub:")
    press(console, "Allow once")
    expect(log).to_contain_text("A sub-agent reported back")
    console.fits("chat-sub-agent")
    log.get_by_role("link", name="Follow the sub-agent").click()
    expect(page.get_by_role("link", name="Parent chat")).to_be_visible()
    expect(log).to_contain_text("The child is done.")
    expect(log.locator(".said")).to_have_count(0)


def test_an_answer_outlives_a_reload_and_a_crash_and_can_be_stopped(agent, model, console):
    console.expected += ["net::ERR_"]
    agent.http.post("rooms", json={"name": "garden"}).raise_for_status()
    page, hold = console.open(agent, "chat/room:garden"), threading.Event()
    log = page.get_by_role("log")
    model.on("#slow", Say("One two three. ", hold=hold))
    send(page, "#slow")
    expect(log).to_contain_text("One two")
    agent.http.post("rooms/garden/messages", json={"text": "Water the beans."}).raise_for_status()
    expect(log.locator(".answer")).to_contain_text("Water the beans.")
    expect(log.locator(".draft")).to_contain_text("One two")
    box(page).fill("half a thought")
    page.reload()
    expect(log.locator(".draft")).to_contain_text("One two")
    expect(box(page)).to_have_value("half a thought")
    console.fits("chat-working")

    agent.kill()
    expect(page.locator("#banner")).to_contain_text("cannot be reached")
    box(page).press("Enter")
    expect(page.get_by_text("Not sent.")).to_be_visible()
    expect(box(page)).to_have_value("half a thought")
    console.fits("chat-stopped")
    hold.set()
    agent.start()
    expect(log.locator(".answer")).to_have_count(2)
    assert [log.inner_text().count(each) for each in ("One two", "#slow", "Water the beans.")] == [1, 1, 1]

    model.on("#hang", HANG)
    send(page, "#hang")
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    send(page, "#hang on, one more thing")
    expect(log).to_contain_text("one more thing")
    press(console, "Stop")
    expect(log).to_contain_text("Stopped.")
    expect(page.get_by_role("button", name="Stop")).to_be_hidden()

    def lose_the_answer(route):
        route.fetch()
        route.abort()

    for first, arrives in ("Feed the cat", True), ("Shut the gate", False):
        routes = []
        page.route("**/api/v1/chat", lambda route, _, routes=routes: routes.append(route), times=1)
        send(page, first)
        box(page).fill("and then rest")
        eventually(lambda routes=routes: page.title() and routes)
        body = routes[0].request.post_data_json
        routes[0].abort()
        expect(box(page)).to_have_value(f"{first}\nand then rest")
        if arrives:
            agent.http.post("chat", json=body).raise_for_status()
            expect(box(page)).to_have_value("and then rest")
        else:
            with page.expect_request("**/api/v1/chat") as again:
                box(page).press("Enter")
            assert again.value.post_data_json == body
            expect(log).to_contain_text("and then rest")

    page.route("**/api/v1/chat", lose_the_answer)
    send(page, "only once")
    expect(page.locator(".composer.sending")).to_have_count(0)
    expect(log.locator(".said:has-text('only once') ~ .answer").first).to_be_visible()
    expect(box(page)).to_have_value("")
    assert agent.transcript("room:garden", "user").count("only once") == 1

    for number in range(40):
        agent.say(f"line {number}.", "long")
    page.goto(f"{agent.url}/#/chat/long")
    expect(log.locator(".bubble").last).to_have_text("line 39.")
    expect(log.locator(".bubble").last).to_be_in_viewport()
    expect(log.locator(".bubble")).to_have_count(30)
    box(page).fill("several\nlines\nof\ntyping")
    box(page).press("s")
    agent.say("line 40.", "long")
    expect(log.locator(".answer").nth(30)).to_be_in_viewport(ratio=1)
    page.get_by_role("region", name="History").press("Home")
    expect(log.locator(".bubble")).to_have_text([f"line {number}." for number in range(41)])
    agent.http.delete("sessions/long").raise_for_status()
    agent.say("a new start", "long")
    expect(log.locator(".bubble")).to_have_text(["a new start"])


def test_a_wait_for_a_rate_limit_is_shown_until_the_turn_ends(agent, model, console):
    model.default = Say(status=429, headers={"Retry-After": "60"})
    page = console.open(agent, "chat")
    send(page, "hello")
    waiting = page.get_by_text("Waiting 60 s for the rate limit")
    expect(waiting).to_be_visible()
    send(page, "/stop")
    expect(waiting).to_have_count(0)
