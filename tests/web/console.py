"""Drives the web console in a real browser."""

import os
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.running import TOKEN

AXE = Path(__file__).parents[2] / "node_modules/axe-core/axe.min.js"
FITS = "[document.documentElement, view].every(e => e.scrollWidth <= e.clientWidth)"
expect.set_options(timeout=15_000)
WIDTHS = 390, 1280


def screen(name, **options):
    """Marks a test whose `console` is made with these options."""
    return pytest.mark.parametrize("console", [options], ids=[name], indirect=True)


PHONE = screen("phone", width=390, theme="light")


class Console:
    def __init__(self, browser, width=1280, theme="dark", **options):
        self.width, self.errors = width, []
        self.expected = []
        """Parts of the console errors that the test causes on purpose, such as "400"."""
        size = {"width": width, "height": 800}
        context = browser.new_context(viewport=size, color_scheme=theme, reduced_motion="reduce", **options)
        self.page = context.new_page()
        self.page.on("pageerror", lambda error: self.errors.append(str(error)))
        self.page.on("console", self._note)

    def open(self, daemon, place="", token=TOKEN):
        self.page.goto(f"{daemon.url}/?token={token}#/{place}")
        return self.page

    def close(self):
        self.page.context.close()
        assert not self.errors

    def tab_to(self, locator):
        """Reach a control with the Tab key alone."""
        expect(locator).to_be_visible()
        expect(locator).to_be_enabled()
        for _ in range(120):
            if locator.evaluate_all("found => found.includes(document.activeElement)"):
                return self.page.keyboard
            self.page.keyboard.press("Tab")
        raise AssertionError(f"Tab never reaches {locator}")

    def skip(self, seconds):
        """Bring the page's next poll forward. It needs `page.clock.install()` before the page opens."""
        self.page.clock.fast_forward(seconds * 1000)

    def fits(self, name):
        """Nothing is wider than a phone's screen or a desktop's. SCREENSHOTS=FOLDER keeps a picture of each."""
        for width in sorted(WIDTHS, key=lambda each: each == self.width):  # The page's own comes last.
            self.page.set_viewport_size({"width": width, "height": 800})
            if folder := os.environ.get("SCREENSHOTS"):
                self.page.screenshot(path=f"{folder}/{name}-{width}.png", caret="initial")
            assert self.page.evaluate(FITS), f"{name} is wider than {width} pixels"

    def check(self, name):
        """It fits, and axe-core finds nothing serious. This is slow: use it once for a view or dialog, when full."""
        self.fits(name)
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text(encoding="utf-8"))
        found = self.page.evaluate("axe.run({resultTypes: ['violations'], preload: false})")["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert not [(each["id"], node["html"], node["failureSummary"]) for each in serious for node in each["nodes"]]

    def _note(self, message):
        if message.type == "error" and not any(part in message.text for part in self.expected):
            self.errors.append(f"{message.text} {message.location.get('url')}")
