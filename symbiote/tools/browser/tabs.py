"""One session's tabs in one profile, and what happens in them unasked: pop-ups, dialogs, crashes."""

import asyncio
import logging
import math
import re
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

from playwright.async_api import Dialog, Error, Page, Request
from playwright.async_api import TimeoutError as Late

from symbiote.config.settings import BrowserSettings
from symbiote.core.text import shorten
from symbiote.core.tools import ToolError
from symbiote.security.hosts import host_of, matches
from symbiote.tools.browser.chromium import Chromium, Profile
from symbiote.tools.browser.closing import close_page
from symbiote.tools.browser.downloads import Downloads
from symbiote.tools.browser.elements import site_of
from symbiote.tools.browser.logins import KEPT_AWAY, covers

log = logging.getLogger(__name__)

MOST_TABS = 10
MOST_NOTES = 6
PROBE_SECONDS = 2
QUIET_SECONDS = 0.15
SETTLE_SECONDS = 2


class Tabs:
    def __init__(self, settings: BrowserSettings, chromium: Chromium, profile: Profile) -> None:
        self.pages: list[Page] = []
        self.downloads = Downloads(chromium.downloads, settings.max_download_mb, profile.context, self.note)
        self.site = ""
        """The host that the policy is told about when the model types or uploads."""
        self.typed = not settings.headless
        """Somebody may have logged in: the model has typed, or there is a window for the owner to type in."""
        self.idle_since = math.inf
        self.seconds = settings.timeout_seconds
        self._current: Page | None = None
        self._refusals = profile.way_out.gate.refused
        self._profile = profile
        self._lock = asyncio.Lock()
        self._notes: list[str] = []
        self._loading: set[Request] = set()
        self._opening = 0  # Pop-ups that have been asked for. Playwright reports one only once its site answers.
        self._calls = 0
        self._logins: tuple[str, ...] | None = ()
        self._acted = ""
        self._declined = ("", 0)

    @property
    def page(self) -> Page:
        if not self._current:
            raise ToolError("No page is open. Open one with web_browse.")
        return self._current

    @property
    def host(self) -> str:
        return site_of(self._current.main_frame) if self._current else ""

    def refusal(self, host: str) -> str:
        """Why the latest call may not use this host, if it may not."""
        if covers(self._profile.logins, host) and not self._may_log_in(host):
            return KEPT_AWAY.format(host)
        return ""

    @asynccontextmanager
    async def working(self, extra: float, logins: tuple[str, ...] | None) -> AsyncIterator[None]:
        """One call at a time, within the time limit, and with Playwright's errors put in words for the model."""
        async with self._lock:
            self.idle_since, self._calls = math.inf, self._calls + 1
            self._loading.clear()
            self._opening = 0
            self._acted, self._logins = "", logins
            try:
                with self._profile.way_out.allowing(logins):
                    async with asyncio.timeout(self.seconds + extra):
                        yield
            except (Error, TimeoutError) as error:
                raise ToolError(self._acted + " ".join([await self._explain(error), *self.notices()])) from None
            except Exception as error:
                if self._acted:
                    raise ToolError(f"{self._acted}{error}") from error
                raise
            finally:
                self.idle_since = time.monotonic()
                await self._save()

    @contextmanager
    def acting(self, action: str) -> Iterator[None]:
        """Any later error of this call says that the action was made, so that the model does not repeat it."""
        self._acted = f"The {action} may have been made, so look before you repeat it. "
        try:
            yield
        except ToolError:  # Refused before anything was done.
            self._acted = ""
            raise
        self._acted = f"The {action} was made, so do not repeat it. What came after it failed: "

    async def open(self) -> None:
        if len(self.pages) >= MOST_TABS:
            raise ToolError(f"{MOST_TABS} tabs are open, which is the limit. Close one with web_tab_close.")
        page = await self._profile.context.new_page()
        self._adopt(page)
        await self._guard(page)

    def switch(self, index: int) -> None:
        if index >= len(self.pages):
            raise ToolError(f"There is no tab {index}. web_tabs lists those that are open.")
        self._current = self.pages[index]

    async def visit(self, url: str) -> None:
        if not self.pages:
            await self.open()
        try:
            response = await self.page.goto(url, wait_until="commit")
        except Error as error:
            if "Download is starting" not in error.message:
                if "net::" in error.message:  # Chromium's error page would interrupt the next navigation.
                    with suppress(Error):
                        await self.page.wait_for_event("load", timeout=500)
                raise
        else:
            if response and response.status >= 400:
                self.note(f"The site answered with HTTP {response.status}.")
        await self.settle()

    async def download(self, url: str | None) -> tuple[str, bytes]:
        """The name and content of what is at the address, else of the held download, else of the open page."""
        if not url and self.downloads.held:
            return await self.downloads.take()
        url = url or self.page.url
        host_of(url)  # Refuses a blank tab.
        return await self.downloads.fetch(url, self._on_failure, self._guard)

    async def settle(self) -> None:
        """Give the page a moment to load and react. One that never goes quiet is shown as it is."""
        with suppress(Late):
            await self.page.wait_for_load_state("domcontentloaded", timeout=self.seconds * 1000 / 3)
        for _ in range(int(SETTLE_SECONDS / QUIET_SECONDS)):
            busy = bool(self._loading or self._opening)
            await asyncio.sleep(QUIET_SECONDS)
            if not (busy or self._loading or self._opening):
                break

    async def wait(self, seconds: float) -> None:
        with suppress(Late):
            await self.page.wait_for_load_state("networkidle", timeout=max(seconds * 1000, 1))  # 0 is for ever.

    def note(self, text: str) -> None:
        if text not in self._notes:
            self._notes = [*self._notes, text][-MOST_NOTES:]

    def notices(self) -> list[str]:
        """What happened since the model was last told."""
        notes, self._notes = self._notes, []
        return notes

    async def close(self) -> None:
        await self.downloads.drop()
        await asyncio.gather(*map(close_page, self.pages))

    def _may_log_in(self, host: str) -> bool:
        return self._logins is None or matches(host, self._logins)

    async def _guard(self, page: Page) -> None:
        """No link, script or redirect takes the page to a login that the policy has not opened.

        Playwright's own routes do not see redirects.
        """
        session = await page.context.new_cdp_session(page)

        async def judge(paused: dict[str, Any]) -> None:
            request = {"requestId": paused["requestId"]}
            refusal = self.refusal(urlsplit(paused["request"]["url"]).hostname or "")
            with suppress(Error):
                if refusal:
                    self.note(refusal)
                    await session.send("Fetch.failRequest", request | {"errorReason": "Aborted"})
                else:
                    await session.send("Fetch.continueRequest", request)

        session.on("Fetch.requestPaused", judge)
        await session.send("Fetch.enable", {"patterns": [{"resourceType": "Document"}]})
        session.on("Page.windowOpen", self._on_opening)
        await session.send("Page.enable")

    async def _save_profile(self) -> None:
        host, profile = self.host, self._profile
        chosen = host if host and (self.typed or self._may_log_in(host)) else ""
        await profile.save(chosen, self.typed)
        if (
            chosen
            and self._current
            and not covers(profile.logins, host)
            and await self.page.evaluate("localStorage.length")
        ):
            profile.logins.add(host)

    async def _save(self) -> None:
        """A full disk must not turn a call that worked into an error."""
        try:
            with suppress(Error, TimeoutError):
                await asyncio.wait_for(self._save_profile(), PROBE_SECONDS)
        except Exception as error:  # A dead driver raises the bare class.
            log.warning("The browser's profile was not saved: %s", error)
            self.note("The cookies could not be saved, so a login may not outlast this browser.")

    def _adopt(self, page: Page) -> None:
        self.pages.append(page)
        self._current = page
        page.on("close", self._forget)
        page.on("crash", self._on_crash)
        page.on("popup", self._on_popup)
        page.on("dialog", self._on_dialog)
        page.on("download", self.downloads.hold)
        page.on("request", lambda request: self._loading.add(request) if self.idle_since == math.inf else None)
        page.on("requestfinished", lambda request: self._loading.discard(request))
        page.on("requestfailed", self._on_failure)

    def _forget(self, page: Page) -> None:
        self.pages = [each for each in self.pages if each is not page]
        if self._current is page:
            self._current = self.pages[-1] if self.pages else None

    async def discard(self, page: Page) -> None:
        self._forget(page)
        await close_page(page)

    async def _on_crash(self, page: Page) -> None:
        self.note("A tab crashed and was closed.")
        await self.discard(page)

    def _on_opening(self, _: object) -> None:
        self._opening += 1

    async def _on_popup(self, page: Page) -> None:
        self._opening = max(self._opening - 1, 0)
        if len(self.pages) >= MOST_TABS:
            self.note(f"A pop-up was closed, since {MOST_TABS} tabs are open.")
            await self.discard(page)
        elif refusal := self.refusal(site_of(page.main_frame)):
            self.note(refusal)
            await self.discard(page)
        else:
            self.note("The page opened a new tab.")
            self._adopt(page)
            with suppress(Error):  # It may have closed itself.
                await self._guard(page)

    async def _on_dialog(self, dialog: Dialog) -> None:
        """A question is declined until the model has read it and done the same again."""
        said = f'A dialog said "{shorten(dialog.message, 200)}"'
        accept = dialog.type in ("alert", "beforeunload") or self._declined == (dialog.message, self._calls - 1)
        if not accept:
            self._declined = (dialog.message, self._calls)
            self.note(f"{said} and was cancelled. To accept it, repeat the action as your next browser call.")
        elif dialog.type != "beforeunload":
            self.note(f"{said} and was accepted.")
        with suppress(Error):
            await (dialog.accept(dialog.default_value) if accept else dialog.dismiss())

    def _on_failure(self, request: Request) -> None:
        self._loading.discard(request)
        with suppress(ToolError):
            if reason := self._refusals.get(host_of(request.url)):
                self.note(reason)

    async def _explain(self, error: Exception) -> str:
        if isinstance(error, Error) and not isinstance(error, Late):
            if code := re.search(r"net::(ERR_\w+)", error.message):
                return "The page could not be loaded" + ("." if "SOCKS" in code[1] else f" ({code[1]}).")
            if re.search("has been closed|crashed", error.message):
                return "The tab or the browser closed during the call. Open the page again with web_browse."
            return shorten(error.message.partition("\n")[0].split(": ", 1)[-1], 300)
        if page := self._current:
            try:
                await asyncio.wait_for(page.evaluate("0"), PROBE_SECONDS)
            except (Error, TimeoutError):
                await self.discard(page)
                return "The page does not respond, so its tab was closed. Try web_fetch, or another address."
        return "The page did not finish in time. See how far it got with web_wait."
