import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.web.console import AXE, Console


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs the program chromium")
    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)


@pytest.fixture(params=[(390, "light"), (1280, "dark")], ids=["phone", "desktop"])
def console(request, browser):
    """A page at a phone's width in the light theme, or a desktop's in the dark. No error may reach its console."""
    if not AXE.exists():
        pytest.skip("needs axe-core: run npm install")
    width, theme, *touch = request.param
    console = Console(browser, width, theme, has_touch=bool(touch))
    yield console
    console.page.context.close()
    assert not console.errors
