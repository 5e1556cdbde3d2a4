"""Drives the web console in a real browser."""

import os
from pathlib import Path

from playwright.sync_api import expect

from tests.running import TOKEN

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
expect.set_options(timeout=15_000)


class Console:
    def __init__(self, browser, width, theme, **options):
        self.width, self.errors = width, []
        self.expected = []
        """Parts of the console errors that the test causes on purpose, such as "400"."""
        context = browser.new_context(viewport={"width": width, "height": 800}, color_scheme=theme, **options)
        self.page = context.new_page()
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", self._note)

    def open(self, daemon, place="", token=TOKEN):
        self.page.goto(f"{daemon.url}/?token={token}#/{place}")
        return self.page

    def tab_to(self, locator):
        """Reach a control with the Tab key alone."""
        expect(locator).to_be_visible()
        expect(locator).to_be_enabled()
        for _ in range(120):
            if locator.evaluate("element => element === document.activeElement"):
                return self.page.keyboard
            self.page.keyboard.press("Tab")
        raise AssertionError(f"Tab never reaches {locator}")

    def check(self, name):
        """Nothing is wider than the screen, and axe-core finds nothing serious. SCREENSHOTS=FOLDER keeps a picture."""
        if folder := os.environ.get("SCREENSHOTS"):
            self.page.screenshot(path=f"{folder}/{name}-{self.width}.png", caret="initial")
        assert self.page.evaluate("[document.documentElement, view].every(e => e.scrollWidth <= e.clientWidth)")
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text(encoding="utf-8"))
        found = self.page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert not [(each["id"], node["html"], node["failureSummary"]) for each in serious for node in each["nodes"]]

    def _note(self, message):
        if "net::ERR_" in message.text and message.location.get("url", "").endswith("/notices/events"):
            return  # Every view holds this stream, and it breaks whenever a test ends the daemon or a token.
        if message.type == "error" and not any(part in message.text for part in self.expected):
            self.errors.append(f"{message.text} {message.location.get('url')}")
