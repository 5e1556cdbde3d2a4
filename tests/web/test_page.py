import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

from symbiote.testing import Say
from tests.running import TOKEN


@pytest.mark.needs("chromium")
def test_the_page_signs_in_streams_a_chat_and_keeps_it(agent, model):
    release, answer, errors = threading.Event(), "<b>Hello</b> 東京", []
    model.default = Say(answer, hold=release)
    with sync_playwright() as playwright:
        options = {"executable_path": shutil.which("chromium"), "args": ["--disable-background-networking"]}
        page = playwright.chromium.launch(**options).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        bubbles = page.get_by_role("log").locator("p")

        page.goto(agent.url)
        page.get_by_label("Token").fill(TOKEN)
        page.keyboard.press("Enter")
        page.get_by_label("Message").fill("<i>hi</i>")
        page.keyboard.press("Enter")
        expect(bubbles).to_have_text(["<i>hi</i>", answer], timeout=20_000)
        assert agent.transcript("web") == [], "the text shows before the answer is finished"

        release.set()
        expect(page.locator(".answered")).to_have_text(answer)
        expect(bubbles).to_have_count(2)

        page.context.clear_cookies()
        page.goto(f"{agent.url}/?token={TOKEN}")
        expect(bubbles).to_have_text(["<i>hi</i>", answer])
        assert TOKEN not in page.url
    assert not errors
