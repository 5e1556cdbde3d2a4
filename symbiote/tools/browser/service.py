"""Starts the browser on first use, lends each session its tabs, and closes what is idle."""

import asyncio
import hashlib
import importlib
import json
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from yarl import URL

from symbiote.config.settings import BrowserSettings
from symbiote.core.tools import ToolContext, ToolError
from symbiote.core.under_way import UnderWay
from symbiote.security.dialer import Dialer
from symbiote.security.hosts import host_of, in_domains
from symbiote.security.local_servers import LocalServers
from symbiote.security.proxy.gate import Gate
from symbiote.security.rates import RateLimit
from symbiote.tools.browser.local import LocalDialer
from symbiote.tools.browser.logins import covers, stored_logins

if TYPE_CHECKING:
    from symbiote.tools.browser.chromium import Chromium
    from symbiote.tools.browser.tabs import Tabs

NO_PAGE = "No page is open: the browser closes when idle, and after a crash. Open one with web_browse."


class Browser:
    def __init__(self, settings: BrowserSettings, dialer: Dialer, folder: Path, held: Callable[[str], bool]) -> None:
        """`held` says whether a session's turn waits for an approval."""
        self._held = held
        self._settings = settings
        self._folder = folder
        self._gate = Gate(dialer, self._blocked)
        self._rate = RateLimit(settings.navigations_per_minute)
        self._chromium: Chromium | None = None
        self._chosen: dict[tuple[str, str], str] = {}
        self._local: dict[tuple[str, str], LocalDialer] = {}
        """For those who look at a command's server."""
        self._tabs: dict[tuple[str, str], Tabs] = {}
        self._lock = asyncio.Lock()
        self._reaper: asyncio.Task[None] | None = None
        self._calls = UnderWay()

    def follow(self, settings: BrowserSettings) -> None:
        self._settings, self._rate.per_minute = settings, settings.navigations_per_minute

    def choose(self, ctx: ToolContext, profile: str) -> None:
        self._chosen[ctx.session_id, ctx.sender.audience] = profile.lower()

    async def aim(self, ctx: ToolContext, url: str, servers: LocalServers) -> None:
        """A command's server gets a profile of its own, apart from the web, until another URL is opened."""
        who = ctx.session_id, ctx.sender.audience
        if found := await servers.find(ctx, host_of(url), URL(url).port or 0):
            self._local[who] = LocalDialer(self._gate.dialer, servers, found[0])
        else:
            self._local.pop(who, None)

    def site(self, ctx: ToolContext) -> str:
        """The host that this session's typing would go to."""
        tabs = self._tabs.get(self._key(ctx))
        return tabs.site if tabs else ""

    def showing(self, ctx: ToolContext) -> str:
        """The host of this session's open page."""
        tabs = self._tabs.get(self._key(ctx))
        return tabs.host if tabs else ""

    def has_login(self, ctx: ToolContext, host: str, profile: str | None = None) -> bool:
        """Whether this profile, or else the session's, may be logged in at the host."""
        names = {self._key(ctx)[1], self._stored(ctx)} if not profile else {self._stored(ctx, profile)}
        return any(self._has_login(name, host) for name in names)

    def _has_login(self, name: str, host: str) -> bool:
        if self._chromium and name in self._chromium.profiles:
            return covers(self._chromium.profiles[name].logins, host)
        with suppress(FileNotFoundError, ValueError):  # A damaged profile is set aside when it is opened.
            return covers(stored_logins(json.loads((self._folder / f"{name}.json").read_bytes())), host)
        return False

    def admit(self, ctx: ToolContext, url: str | None = None) -> None:
        """Count a navigation. Raises ToolError if its address is forbidden or it is one too many."""
        if url is not None:
            self._gate.check(url)
        if not self._rate.take(ctx.sender.audience):
            raise ToolError(f"The limit is {self._rate.per_minute} navigations and clicks a minute. Wait a little.")

    @asynccontextmanager
    async def tabs(self, ctx: ToolContext, *, start: bool = False, extra: float = 0) -> AsyncIterator["Tabs"]:
        """This session's tabs, for one call. It may take `extra` seconds more than the usual limit."""
        key, local = self._key(ctx), self._local.get((ctx.session_id, ctx.sender.audience))
        if local and ctx.tainted:
            local.server.distrust()
        if not start and key not in self._tabs:
            raise ToolError(NO_PAGE)
        async with self._lock:
            if self._chromium and not await self._chromium.is_alive():
                await self._shut()
            if key not in self._tabs:
                if not start:
                    raise ToolError(NO_PAGE)
                self._tabs[key] = await self._new_tabs(key[1], local)
            tabs = self._tabs[key]
        with self._calls.one():
            async with tabs.working(extra, ctx.logins):
                yield tabs

    async def close_after_calls(self) -> None:
        """It starts again when it is next needed."""
        async with self._lock:
            await self._calls.ended()
            await self._close()

    async def close(self) -> None:
        async with self._lock:
            await self._close()

    async def _close(self) -> None:
        if self._reaper:
            self._reaper.cancel()
            self._reaper = None
        await self._shut()

    def _key(self, ctx: ToolContext) -> tuple[str, str]:
        """The session and its profile."""
        local = self._local.get((ctx.session_id, ctx.sender.audience))
        return ctx.session_id, f"server-{local.server.name}" if local else self._stored(ctx)

    def _stored(self, ctx: ToolContext, profile: str | None = None) -> str:
        """The name of a profile that is kept. In a group, too, each person has profiles of their own."""
        who = hashlib.sha256(f"{ctx.audience}\n{ctx.sender.audience}".encode()).hexdigest()[:24]
        name = profile.lower() if profile else self._chosen.get((ctx.session_id, ctx.sender.audience), "default")
        return f"{'owner' if ctx.audience == 'owner' else who}.{name}"

    async def _new_tabs(self, profile: str, local: LocalDialer | None) -> "Tabs":
        await asyncio.to_thread(importlib.import_module, "symbiote.tools.browser.tabs")
        from symbiote.tools.browser.chromium import Chromium
        from symbiote.tools.browser.tabs import Tabs

        if not self._chromium:
            chromium = Chromium(self._settings, self._folder, self._gate)
            try:
                await chromium.start()
            except BaseException:
                await chromium.close()
                raise
            self._chromium = chromium
        if not self._reaper or self._reaper.done():
            self._reaper = asyncio.create_task(self._reap())
        if local:
            passing = await self._chromium.passing_profile(profile, Gate(local, self._blocked))
            return Tabs(self._settings, self._chromium, passing)
        return Tabs(self._settings, self._chromium, await self._chromium.profile(profile))

    async def _reap(self) -> None:
        idle = self._settings.idle_minutes * 60
        while self._chromium:
            await asyncio.sleep(idle / 5)
            async with self._lock:
                for (session_id, _), tabs in self._tabs.items():
                    if self._held(session_id):  # The approved call will need its page.
                        tabs.idle_since = max(tabs.idle_since, time.monotonic())
                stale = [key for key, tabs in self._tabs.items() if tabs.idle_since < time.monotonic() - idle]
                if len(stale) == len(self._tabs):
                    await self._shut()
                else:
                    await asyncio.gather(*(self._tabs.pop(key).close() for key in stale), return_exceptions=True)

    async def _shut(self) -> None:
        chromium, self._chromium = self._chromium, None
        for tabs in self._tabs.values():
            tabs.downloads.abandon()
        self._tabs.clear()
        if chromium:
            await chromium.close()

    def _blocked(self, host: str) -> str | None:
        if in_domains(host, self._settings.blocked_sites):
            return f"{host} is refused: it is in browser.blockedSites."
        return None
