from playwright.sync_api import expect

from symbiote.testing import call
from tests.web.console import PHONE
from tests.web.keys import press

MARKUP = "<img src=x onerror=alert(1)> a first message that is far too long for one line of a phone"


def test_chats_are_found_renamed_exported_and_deleted(agent, model, console):
    page = console.open(agent, "sessions")
    expect(page.get_by_text("No chats yet")).to_be_visible()
    console.fits("sessions-empty")
    model.on("trip", call("spawn", task="look up trains"), "The night train leaves at nine.")
    agent.say("Plan the trip to Lisbon", "travel")
    agent.say(MARKUP, "odd")
    agent.say("What is for dinner?", "hers", agent.guest("ana"))
    agent.http.post("rooms/task/messages", json={"text": "A note"})
    page.reload()
    rows = page.get_by_role("list", name="Chats").get_by_role("listitem")
    expect(rows).to_have_count(3)
    expect(rows.filter(has_text="dinner")).to_contain_text("guest")
    expect(rows.filter(has_text="<img src=x")).to_be_visible()
    console.check("sessions")

    page.get_by_role("searchbox").fill("zebra")
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    page.get_by_role("searchbox").fill("note")
    expect(page.get_by_role("link", name="A note")).to_be_visible()
    page.get_by_label("Channel").select_option("room")
    expect(rows).to_have_count(1)
    page.get_by_label("Channel").select_option("")
    page.get_by_role("searchbox").fill("NIGHT train")
    expect(rows).to_contain_text(["leaves at nine"])
    press(console, "Rename Plan")
    page.keyboard.type("Lisbon\n")
    expect(page.get_by_role("link", name="Lisbon", exact=True)).to_have_attribute("href", "#/chat/travel")
    press(console, "Export Lisbon")
    with page.expect_download() as download:
        press(console, "Download")
    assert download.value.path().read_text("utf-8").startswith("# Lisbon\n")
    press(console, "Delete Lisbon")
    console.fits("sessions-delete")
    press(console, "Cancel")
    assert agent.transcript("travel")
    press(console, "Delete Lisbon")
    press(console, "Delete")
    expect(rows).to_have_count(0)
    assert not agent.transcript("travel")

    press(console, "Open by id")
    page.keyboard.type("no spaces\n")
    expect(page.get_by_role("dialog")).to_contain_text("An id is 1 to 128")
    page.get_by_label("Session id").fill("hers")
    press(console, "Open")
    expect(page.get_by_role("log")).to_contain_text("dinner")
    page.go_back()
    expect(rows).to_have_count(2)
    press(console, "New chat")
    page.wait_for_url("**/#/chat/web-*")


@PHONE
def test_a_room_gets_a_mirror_and_threads_and_is_deleted(agent, model, console):
    console.expected.append("400")
    page = console.open(agent, "sessions/rooms")
    press(console, "New room")
    page.keyboard.type("Garden Plans\n")
    expect(page.get_by_role("dialog")).to_contain_text("A room's name is")
    page.get_by_label("Name").fill("garden")
    page.get_by_label("Description").fill("What to plant, and when.")
    page.get_by_label("Discord webhook").fill(f"{model.url}/api/webhooks/1/hook-secret")
    console.check("room-new")
    press(console, "Create")
    expect(page.get_by_text("Nothing has been written")).to_be_visible()
    expect(page.get_by_text("mirrored")).to_be_visible()
    press(console, "Edit #garden")
    assert "hook-secret" not in page.content()
    page.get_by_label("Stop mirroring").check()
    press(console, "Save")
    expect(page.get_by_text("mirrored")).to_have_count(0)

    press(console, "New thread")
    page.keyboard.type("spring bulbs\n")
    page.get_by_role("textbox", name="Message", exact=True).fill("Tulips?")
    page.keyboard.press("Enter")
    expect(page.get_by_role("log")).to_contain_text("Noted.")
    page.go_back()
    expect(page.get_by_role("link", name="spring-bulbs")).to_be_visible()
    console.check("room")
    page.get_by_role("link", name="Rooms").click()
    expect(page.get_by_role("link", name="#garden", exact=True)).to_be_visible()
    console.check("rooms")
    press(console, "Delete #garden")
    press(console, "Delete")
    expect(page.get_by_role("link", name="#garden")).to_have_count(0)
    assert agent.http.get("rooms/garden").status_code == 404
