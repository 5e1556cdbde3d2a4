from playwright.sync_api import expect

from tests.channels.whatsapp_driver import WhatsAppDriver
from tests.web.console import PHONE
from tests.web.keys import press

KEY = "sk-first-run-5be1c2d9"


@PHONE
def test_the_first_run_takes_a_key_and_goes_on_to_the_chat(daemon, model, console):
    model.api_key = KEY
    console.expected.append("400")
    page = console.open(daemon.configure(providers=[]).start())
    expect(page.get_by_role("heading", name="Welcome")).to_be_visible()
    console.fits("setup-first")
    page.get_by_label("Provider").select_option("ollama")
    press(console, "Test and save")
    expect(page.get_by_text("No Ollama with a model was found")).to_be_visible()
    page.get_by_label("Provider").select_option("openai-compatible")
    page.get_by_label("Address").fill(model.provider()["baseUrl"])
    page.get_by_label("Model", exact=True).fill(model.provider()["model"])
    page.get_by_label("API key").fill("sk-not-the-right-one")
    press(console, "Test and save")
    expect(page.locator("form .problem")).to_contain_text("key")
    console.check("setup-refused")
    page.get_by_label("API key").fill(KEY)
    press(console, "Test and save")
    page.get_by_role("textbox", name="Message", exact=True).fill("Hello")
    page.keyboard.press("Enter")
    expect(page.get_by_role("log")).to_contain_text("Noted.")
    page.get_by_role("link", name="Settings").click()
    expect(page.get_by_role("region", name="Models")).to_contain_text(model.provider()["model"])
    assert KEY not in page.content()
    console.fits("setup-done")
    console.expected.append("401")
    press(console, "Sign out")
    expect(page.get_by_role("dialog")).to_be_visible()


def test_whatsapp_is_linked_and_a_broken_server_is_named(daemon, console):
    console.expected.append("400")
    daemon.configure(mcpServers={"notes": {"command": str(daemon.folder / "missing")}})
    with WhatsAppDriver(daemon, linked=False) as driver:
        page = console.open(daemon.start(), "setup")
        code = page.get_by_role("img", name="QR code")
        expect(code).to_be_visible(timeout=40_000)
        assert code.evaluate("async image => (await image.decode(), image.naturalWidth)")
        expect(page.get_by_role("region", name="MCP servers")).to_contain_text("down")
        press(console, "Link by phone number")
        page.keyboard.type("mine\n")
        expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("country code")
        page.get_by_role("textbox", name="Phone number").fill("+1 555 0199")
        press(console, "Get a code")
        expect(page.get_by_text("ABCD-0199", exact=True)).to_be_visible()
        console.check("setup-whatsapp")
        driver.service.scan()
        expect(code).to_have_count(0)
        expect(page.get_by_role("region", name="Channels").get_by_text("connected", exact=True)).to_have_count(2)
        page.goto("about:blank")
