"""Starts the parts, and stops them in reverse."""

import asyncio
import errno
import logging
from collections.abc import Coroutine, Sequence
from contextlib import AsyncExitStack
from typing import Any

from aiohttp import web

from symbiote.agent.runtime.agent import Agent, Chore
from symbiote.api.guard import EVERY_ADDRESS
from symbiote.api.parsing import LONGEST_LINE
from symbiote.api.push import Push
from symbiote.api.server import make_app
from symbiote.config.live import LiveSettings
from symbiote.config.load import Config
from symbiote.config.reload import Reloader
from symbiote.core.agents import Definition
from symbiote.core.errors import Invalid, SymbioteError
from symbiote.core.models import Models
from symbiote.core.tools import Tool
from symbiote.daemon.connections import Connections, log_failure
from symbiote.daemon.reload import Reload
from symbiote.daemon.wiring import wire
from symbiote.daemon.wiring.agent import chores
from symbiote.mail.rules import MailWatch
from symbiote.memory.store import MemoryStore
from symbiote.providers.chain import Chain
from symbiote.schedule.clock import Clock
from symbiote.schedule.runs import Runs
from symbiote.security.checkpoints import Checkpoints
from symbiote.security.mirror import Mirror
from symbiote.storage.interface import Storage
from symbiote.storage.postgres.errors import Away, Deposed
from symbiote.tools.browser.service import Browser
from symbiote.tools.processes import Processes
from symbiote.tools.readable import Reader
from symbiote.voice.speech import Speech

log = logging.getLogger(__name__)


class Daemon:
    def __init__(
        self,
        config: Config,
        models: Models | None = None,
        tools: Sequence[Tool] = (),
        agents: Sequence[Definition] = (),
    ) -> None:
        """`models` stands in for the provider chain. `tools` and `agents` join those of the settings."""
        self.config = config
        self.url = ""
        self._stops = AsyncExitStack()
        try:
            self.services = wire(config, models, tools, agents)
        except Invalid as error:
            raise Invalid(f"{config.path}: {error}") from None
        self.services.renew(Connections, Connections(self.services))
        self.services.renew(Reloader, Reload(self.services))
        self.agent, self.chain = self.services.use(Agent), self.services.use(Chain)

    async def start(self, listen: bool = True, more_chores: Sequence[Chore] = ()) -> None:
        try:
            await self.services.use(Storage).start()
            self._stops.push_async_callback(self.services.use(Storage).close)
            await (mirror := self.services.use(Mirror)).open()
            self._stops.push_async_callback(mirror.close)
            self._keep(mirror.watch())
            if listen:
                await self._listen()
            self._stops.push_async_callback(self.chain.close)
            for part in MemoryStore, Checkpoints, Processes, Browser, Reader, Speech:
                self._stops.push_async_callback(self.services[part].close)
            use = self.services.use
            # They outlast the agent, whose last replies need them.
            self._stops.push_async_callback(use(Connections).close)
            use(Connections).follow()
            self._stops.push_async_callback(self.agent.close)
            self.agent.start((*chores(self.services), *more_chores))
            self._stops.push_async_callback(use(Runs).close)
            self._keep(use(Clock).run())
            self._keep(use(LiveSettings).watch())
            self._keep(use(MailWatch).run())
            self._keep(use(Push).run())
            if use(Models) is self.chain:
                self._keep(self.chain.warm_up())
        except BaseException:
            await self.stop()
            raise

    async def stop(self) -> None:
        try:
            await self._stops.aclose()
        except (Away, Deposed) as error:
            log.warning("What was left to store is made up for at the next start. %s", error)

    def _keep(self, work: Coroutine[Any, Any, None]) -> None:
        """Run it until the daemon stops."""
        task = asyncio.create_task(work)
        task.add_done_callback(log_failure)
        self._stops.push_async_callback(asyncio.wait, [task], timeout=5)
        self._stops.callback(task.cancel)

    async def _listen(self) -> None:
        host, port = self.config.settings.web_host, self.config.settings.web_port
        # No access log: the sign-in link holds the token. A client that hangs up ends its handler, not its turn.
        runner = web.AppRunner(
            make_app(self.services),
            access_log=None,
            max_line_size=LONGEST_LINE,
            max_field_size=LONGEST_LINE,
            handler_cancellation=True,
            shutdown_timeout=1,
        )
        await runner.setup()
        self._stops.push_async_callback(runner.cleanup)
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise SymbioteError(
                    f"Port {port} is already in use. Set another webPort in {self.config.path}."
                ) from None
            raise SymbioteError(
                f"Cannot listen on {host}:{port}: {error.strerror}. Check webHost and webPort in {self.config.path}."
            ) from None
        reachable = "127.0.0.1" if host in EVERY_ADDRESS else f"[{host}]" if ":" in host else host
        self.url = f"http://{reachable}:{runner.addresses[0][1]}"
