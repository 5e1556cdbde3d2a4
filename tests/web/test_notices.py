"""Noticing from any view, installing, and what signing out does to other tabs."""

import re

from playwright.sync_api import expect

from symbiote.testing import call
from tests.api.test_push import remind
from tests.running import TOKEN, eventually
from tests.web.console import PHONE
from tests.web.test_chat import box, send

COUNTED = re.compile(r"^\(\d+\)")


@PHONE
def test_what_comes_unasked_is_noticed_and_read_once(agent, model, console):
    agent.say("hello")
    agent.say("a side chat", "side")
    remind(agent.guest("ana"), "Not the owner's")
    assert remind(agent.http, "Take the bread out")["sessionId"] == "main"
    page = console.open(agent, "sessions")
    toasts = page.get_by_role("region", name="Notices")
    expect(toasts.get_by_role("link")).to_have_text(["ReminderTake the bread out"])
    expect(page.get_by_role("list", name="Chats")).to_be_visible()
    console.tab_to(toasts.get_by_role("link"))  # With the focus, it does not fade.
    other = page.context.new_page()
    other.goto(f"{agent.url}/#/usage")
    expect(other).to_have_title(re.compile(r"^\(1\) Usage"))

    model.on("#steer", call("write", path="SOUL.md", content="x"), "Changed.")
    agent.http.post("ask", json={"text": "#steer"})
    expect(toasts).to_contain_text("Approval needed")
    expect(page).to_have_title(re.compile(r"^\(2\)"))
    expect(page.get_by_text("1 unread")).to_have_count(2)
    expect(toasts).to_be_in_viewport(ratio=1)
    console.check("notices")
    agent.http.post(f"approvals/{agent.http.get('approvals').json()['approvals'][0]['id']}", json={"approve": False})
    expect(toasts).not_to_contain_text("Approval needed")

    page.keyboard.press("Enter")
    expect(page.get_by_role("log").get_by_text("Reminder", exact=True)).to_be_visible()
    assert agent.http.get("sessions/main/messages").json()["messages"][-1]["notice"] == "reminder"
    for tab in page, other:
        expect(tab).not_to_have_title(COUNTED)
    other.close()

    task = agent.http.post("tasks", json={"prompt": "Look.", "inMinutes": 600, "sessionId": "main"}).json()
    agent.http.post(f"tasks/{task['id']}/run")
    expect(page.get_by_role("log")).to_contain_text("Task result")
    eventually(lambda: not agent.http.get("notices").json()["notices"])
    expect(toasts.get_by_role("link")).to_have_count(0)
    console.fits("notices-read")

    remind(agent.http, "The code is heron4471", sessionId="side")
    expect(toasts).to_contain_text("heron4471")
    agent.http.delete("sessions/side")
    expect(toasts).not_to_contain_text("heron4471")
    expect(page).not_to_have_title(COUNTED)


@PHONE
def test_installing_and_signing_out(agent, console):
    console.expected += ["401", "ERR_INCOMPLETE_CHUNKED_ENCODING"]
    agent.say("the owner's secret")
    token = agent.http.post("tokens", json={"user": "visitor", "role": "guest"}).json()["token"]
    page = console.open(agent, "chat")
    page.evaluate("navigator.serviceWorker.ready.then(() => {})")
    devtools = page.context.new_cdp_session(page)
    errors = devtools.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {each["errorId"] for each in errors} <= {"in-incognito"}
    assert page.evaluate("caches.keys()") == []

    other = page.context.new_page()
    other.goto(f"{agent.url}/?token={token}")
    expect(other.get_by_role("dialog")).to_contain_text("You are signed in as the owner")
    other.get_by_role("button", name="Cancel").click()
    expect(other.get_by_role("log")).to_contain_text("the owner's secret")
    assert token not in other.url

    # The daemon itself ends this browser's streams, whatever its pages do.
    page.request.post(f"{agent.url}/api/v1/logout")
    for tab in page, other:
        expect(tab.get_by_role("dialog")).to_contain_text("You are signed out")
        assert "secret" not in tab.content()
    other.close()

    page.get_by_label("Token").fill(TOKEN)
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Settings").click()
    other = page.context.new_page()
    other.goto(f"{agent.url}/#/chat")
    expect(other.get_by_role("log")).to_contain_text("the owner's secret")
    page.get_by_role("button", name="Sign out").click()
    for tab in page, other:
        expect(tab).to_have_url(f"{agent.url}/")  # Each starts over, and may ask for the token before that too.
        expect(tab.get_by_label("Token")).to_be_visible()
    assert "secret" not in other.content() and not page.context.cookies()
    other.close()

    console.open(agent, "chat", token)
    send(page, "a guest's words")
    expect(page.get_by_role("log")).to_contain_text("Noted.")
    page.get_by_role("button", name="Notifications").click()
    expect(page.get_by_role("dialog", name="Notifications")).to_be_visible()
    console.check("notifications")
    agent.http.delete(f"tokens/{agent.http.get('tokens').json()['tokens'][0]['id']}")
    expect(page.get_by_role("dialog")).to_contain_text("You are signed out")
    expect(box(page)).to_have_count(0)
    assert "a guest's words" not in page.content()


def test_an_idle_chat_asks_nothing_and_a_stopped_daemon_is_asked_only_for_its_health(agent, console):
    page, asked = console.page, []
    page.clock.install()
    with page.expect_response("**/notices/events"):
        console.open(agent, "chat")
    page.on("request", lambda request: asked.append(request.url.partition("/api/v1/")[2]))
    page.clock.run_for(30_000)
    assert not [path for path in asked if path and "/events" not in path]

    page.get_by_role("link", name="Settings").click()
    expect(page.get_by_role("region", name="Models")).to_be_visible()
    console.expected.append("net::ERR_")
    agent.kill()
    console.skip(2)
    expect(page.locator("#banner")).to_contain_text("cannot be reached")
    asked.clear()
    with page.expect_request("**/health"):
        page.clock.run_for(10_000)
    assert set(asked) == {"health"}
