"""Files that the agent sends, in a real browser."""

from PIL import Image
from playwright.sync_api import expect

from symbiote.testing import call
from tests.web.console import PHONE


@PHONE
def test_a_picture_has_a_preview_and_a_drawing_only_a_download(agent, model, console):
    Image.new("RGB", (60, 40), "red").save(agent.workspace / "chart.png")
    (agent.workspace / "図.svg").write_text("<svg/>")
    model.on("#send", call("send_file", path="chart.png"), call("send_file", path="図.svg"), "Here.")
    page = console.open(agent, "chat")
    page.get_by_role("textbox", name="Message").fill("#send")
    page.keyboard.press("Enter")
    expect(page.locator(".sent-file img")).to_have_js_property("naturalWidth", 60)
    with page.expect_download() as download:
        page.get_by_role("link", name="図.svg").click()
    assert download.value.path().read_text() == "<svg/>"
