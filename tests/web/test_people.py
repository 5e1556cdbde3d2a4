from playwright.sync_api import expect

from symbiote.testing import call
from tests.channels.discord_driver import DiscordDriver
from tests.running import eventually
from tests.web.console import PHONE
from tests.web.keys import press


def test_a_stranger_is_admitted_linked_and_removed(daemon, console):
    with DiscordDriver(daemon) as discord:
        console.page.clock.install()
        page = console.open(daemon.start(), "people")
        expect(page.get_by_text("Nobody has been admitted")).to_be_visible()
        console.fits("people-empty")
        discord.wait_connected()
        discord.say("stranger", "May I come in?")
        eventually(lambda: daemon.http.get("people").json()["requests"])
        console.skip(3)
        asking, guests = (page.get_by_role("region", name=name) for name in ("Asking to talk", "In chat apps"))
        expect(asking).to_be_visible()
        press(console, "Admit a guest")
        page.get_by_role("combobox").select_option("whatsapp")
        page.get_by_label("Account").fill("+1 555 0142")
        press(console, "Admit")
        press(console, "Link 15550142")
        page.keyboard.type("sam\n")
        expect(guests).to_contain_text("as sam")
        console.fits("people-asking")
        press(console, "Remove 15550142")
        press(console, "Remove")
        expect(guests.get_by_role("listitem")).to_have_count(0)
        asking.get_by_role("button", name="Admit").click()
        expect(guests).to_contain_text("Discord ·")
        discord.say("stranger", "/help")
        assert eventually(lambda: discord.texts("stranger"))


@PHONE
def test_tokens_approvals_and_permits(daemon, model, console):
    model.on("#go", call("write", path="plan.txt", content="one \u202etwo"), "Finished.")
    daemon.configure(tools={"ask": ["write"]}).start().post("#go")
    page = console.open(daemon, "people")
    press(console, "New token")
    page.keyboard.type("ana\n")
    token = page.get_by_role("textbox", name="Token", exact=True).input_value()
    assert page.get_by_role("textbox", name="Sign-in link").input_value() == f"{daemon.url}/?token={token}"
    assert daemon.client(token).get("me").json()["role"] == "guest"
    console.check("people-token")
    press(console, "Done")
    expect(page.get_by_role("region", name="On the web")).to_contain_text("ana")
    expect(page.get_by_role("textbox")).to_have_count(0)
    expect(page.locator("pre")).to_contain_text("one \\u{202e}two")
    console.check("people-approval")

    press(console, "Always allow")
    daemon.wait_for("reply.queued", containing="Finished.")
    press(console, "Take back")
    expect(page.get_by_role("region", name="Permits").get_by_role("listitem")).to_have_count(0)
    console.tab_to(revoke := page.get_by_role("button", name="Revoke the token of ana"))
    assert daemon.post("#go", "other").json()["outcome"] == "awaiting_approval"
    expect(page.get_by_role("button", name="Deny")).to_be_visible()
    expect(revoke).to_be_focused()  # though the view was drawn anew
    press(console, "Deny")
    assert daemon.wait_for("approval.decided", "other", "denied")
    press(console, "Revoke the token of ana")
    press(console, "Revoke")
    expect(page.get_by_role("region", name="On the web")).not_to_contain_text("ana")
    assert daemon.client(token).get("me").status_code == 401
