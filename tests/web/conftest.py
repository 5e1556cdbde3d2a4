import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.web.console import AXE, Console

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
# Drawing in software is cheaper than an emulated graphics card, and the address bar's popups cost each context a second
# of CPU. This list of features replaces Playwright's own, so it repeats those that would reach for the network.
LEAN = [
    "--disable-gpu",
    "--disable-features=WebUIOmniboxPopup,WebUIOmniboxAimPopup,PreloadTopChromeWebUI,PaintHolding,HttpsUpgrades,"
    "AimEnabled,LensOverlay,MediaRouter,OptimizationHints,NetworkTimeServiceQuerying,PreconnectToSearch",
]


# Not for the session: while Playwright is open its event loop holds the thread, and no async test can run.
@pytest.fixture(scope="package")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("needs the program chromium")
    if not AXE.exists():
        pytest.skip("needs axe-core: run npm install")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET + LEAN)


@pytest.fixture
def console(request, browser, daemon):
    """A desktop's page in the dark theme, unless the test has another `screen`. No error may reach its console.

    It asks for the daemon so that the page closes before the daemon stops.
    """
    console = Console(browser, **getattr(request, "param", {}))
    yield console
    console.close()
