import json
import shlex

from playwright.sync_api import expect

from symbiote.testing.telegram import TelegramServer
from symbiote.testing.telegram_methods import OWNER
from tests.mail.servers import dovecot, smtp_server
from tests.mcp.test_client import RAW
from tests.running import eventually, unused_port
from tests.web.console import PHONE, screen
from tests.web.keys import press


def written(daemon):
    return daemon.http.get("settings").json()


def test_a_newcomer_connects_telegram_mail_and_an_mcp_server(daemon, console):
    console.expected.append("400")
    console.page.clock.install()
    page = console.open(daemon.start(), "settings")
    dialog = page.get_by_role("dialog")

    def card(name):
        return page.get_by_role("group", name=name, exact=True)

    def fill(label, value):
        dialog.get_by_label(label, exact=True).fill(value)

    with TelegramServer() as telegram, dovecot() as imap, smtp_server() as smtp:
        expect(card("Telegram")).to_be_visible()
        console.fits("settings-new")
        for service in "Discord", "Slack", "Matrix", "WhatsApp":
            card(service).get_by_role("button", name="Connect").click()
            expect(dialog.get_by_role("heading")).to_have_text(service)
            expect(dialog.locator(".steps li").first).to_be_visible()
            expect(dialog.locator(":focus")).to_be_visible()
            console.fits(f"settings-{service.lower()}")
            dialog.get_by_role("button", name="Cancel").click()
        assert not written(daemon).get("channels")
        press(console, "Connect Telegram")
        expect(dialog).to_contain_text("BotFather")
        console.check("settings-telegram")
        page.keyboard.type("1:wrong-token")
        dialog.get_by_text("More options").click()
        fill("API URL", telegram.settings()["apiUrl"])
        page.keyboard.press("Enter")
        expect(card("Telegram")).to_contain_text("refused the bot token")
        press(console, "Edit Telegram")
        expect(dialog.get_by_label("Token", exact=True)).to_have_attribute("placeholder", "Set. Type to replace it.")
        page.keyboard.type(telegram.settings()["token"] + "\n")
        expect(card("Telegram")).to_contain_text("send the bot a message")
        telegram.say(OWNER, OWNER, "Hello")
        eventually(lambda: daemon.http.get("people").json()["requests"])
        console.skip(2)
        expect(card("Telegram")).to_contain_text(str(OWNER))
        console.fits("settings-who")
        press(console, "This is me")
        press(console, "Yes, it is mine")
        expect(card("Telegram")).not_to_contain_text("Who wrote")
        assert written(daemon)["channels"]["telegram"]["owners"] == [str(OWNER)]
        telegram.say(OWNER, OWNER, "Hello again")
        eventually(lambda: "Noted." in telegram.texts(OWNER))

        mail = imap.settings(smtp=smtp)
        press(console, "Connect Mail")
        fill("Address", "dana@gmail.com")
        expect(dialog).to_contain_text("Gmail needs an app password")
        fill("Address", mail["address"])
        fill("Password", mail["password"])
        page.keyboard.press("Enter")
        expect(dialog.get_by_text("servers are not known")).to_be_in_viewport()
        fill("Address", "dana")
        page.keyboard.press("Enter")
        expect(dialog.get_by_text("a bare address")).to_be_in_viewport(ratio=1)
        fill("Address", mail["address"])
        console.fits("settings-mail")
        for label in "User", "IMAP", "SMTP":
            fill(label, mail[label.lower()])
        page.keyboard.press("Enter")
        expect(card("Mail")).to_contain_text("Logged in as dana@example.org")

        press(console, "Add a calendar")
        fill("Name", "home")
        fill("URL", f"http://127.0.0.1:{unused_port()}/home.ics")
        page.keyboard.press("Enter")
        expect(card("home")).to_contain_text("down")

        press(console, "Add an MCP server")
        fill("URL, command or JSON", shlex.join([RAW["command"], *RAW["args"]]))
        fill("Name", "raw")
        page.keyboard.press("Enter")
        expect(card("raw")).to_contain_text("connected", timeout=30_000)
        press(console, "Add an MCP server")
        fill("URL, command or JSON", json.dumps({"mcpServers": {"absent": {"command": "no-such-program"}}}))
        press(console, "Connect")
        expect(card("absent")).to_contain_text("no-such-program")
        card("absent").evaluate("card => card.scrollIntoView()")
        console.check("settings-connected")
        press(console, "Remove absent")
        press(console, "Remove")
        expect(card("absent")).to_have_count(0)
        for secret in telegram.settings()["token"], mail["password"]:
            assert secret not in page.content() + json.dumps(written(daemon))


@screen("kathmandu", width=390, timezone_id="Asia/Kathmandu")
def test_the_chat_offers_to_save_the_browsers_zone(daemon, console):
    page = console.open(daemon.start())
    offer = page.get_by_text("No time zone is set")
    expect(offer).to_be_visible()
    console.check("chat-zone")
    press(console, "Not now")
    expect(offer).to_have_count(0)
    page.evaluate("localStorage.clear()")
    page.reload()
    press(console, "Use Asia/")
    expect(offer).to_have_count(0)
    assert written(daemon)["timezone"] in ("Asia/Kathmandu", "Asia/Katmandu")


@PHONE
def test_the_form_sends_what_changed_and_keeps_what_was_typed(daemon, model, console):
    console.expected.append("400")
    spare = model.provider() | {"model": "spare", "apiKey": "sk-spare-7f3a91c2"}
    page = console.open(daemon.configure(providers=[model.provider(), spare]).start(), "settings/all")
    find, cap = page.get_by_label("Find a setting"), page.get_by_label("Daily USD", exact=True)
    expect(page.get_by_label("Web port", exact=True)).to_be_visible()
    console.fits("settings-all")
    expect(page.locator("summary").get_by_text("Providers", exact=True)).to_be_visible()
    expect(page.locator("summary").get_by_text("Provider", exact=True)).to_have_count(0)
    find.fill("cost day")
    expect(page.get_by_label("Web port", exact=True)).to_be_hidden()
    expect(cap).to_have_attribute("placeholder", "10")
    cap.fill("-1")
    find.fill("contacts")
    console.tab_to(page.get_by_label("New name in Contacts")).type("Mum\ntelegram:5")
    page.get_by_role("link", name="Usage").click()
    expect(page.get_by_text("Your edits are not saved")).to_be_visible()
    expect(page.get_by_role("heading", name="Usage")).to_be_visible()
    page.go_back()
    find.fill("contacts")
    press(console, "Save")
    expect(cap).to_be_focused()
    expect(cap).to_be_in_viewport()
    expect(cap).to_have_value("-1")
    expect(page.get_by_role("alert").filter(has_text="greater than or equal to 0")).to_be_in_viewport()
    console.check("settings-refused")
    cap.fill("2.5")
    with page.expect_request(lambda request: request.method == "PATCH") as sent:
        page.keyboard.press("Enter")
    assert sent.value.post_data_json == {"budget": {"dailyUsd": 2.5}, "contacts": {"Mum": "telegram:5"}}
    expect(page.get_by_text("Saved.", exact=True)).to_be_visible()
    assert daemon.http.get("status").json()["spend"]["dailyUsd"] == 2.5

    find.fill("daily usd")
    press(console, "Reset Daily USD")
    find.fill("web host")
    expect(page.get_by_text("needs a restart").locator("visible=true")).to_have_count(1)
    page.get_by_label("Web host", exact=True).fill("localhost")
    find.fill("providers")
    press(console, "Move Provider 2 up")
    console.fits("settings-providers")
    press(console, "Save")
    expect(page.get_by_text("Restart Symbiote to apply webHost")).to_be_visible()
    assert "dailyUsd" not in written(daemon).get("budget", {})
    assert spare["apiKey"] not in page.content()
    model.api_key = spare["apiKey"]
    assert daemon.say("Hello") == "Noted."
    assert written(daemon)["providers"][0]["model"] == "spare"

    daemon.http.patch("settings", json={"providers": None, "provider": spare}).raise_for_status()
    page.reload()
    expect(page.locator("summary").get_by_text("Provider", exact=True)).to_be_visible()
