"""Builds the parts, starts them, and stops them in reverse."""

import asyncio
import errno
import logging
from collections.abc import Sequence
from contextlib import AsyncExitStack
from functools import partial
from typing import Any, TypeVar

from aiohttp import web

from symbiote.agent.agent import Agent
from symbiote.agent.calls import Calls
from symbiote.agent.choice import choose_model
from symbiote.agent.commands import Command, Commands
from symbiote.agent.home import HomeChat
from symbiote.agent.loop import Loop
from symbiote.agent.outbox import Outbox
from symbiote.agent.prompt import Prompt
from symbiote.agent.status import Monitor
from symbiote.agent.window import Window
from symbiote.api.guard import EVERY_ADDRESS, Guard
from symbiote.api.server import make_app
from symbiote.channels import http
from symbiote.config.load import Config
from symbiote.core.channels import Channel
from symbiote.core.errors import Invalid, SymbioteError
from symbiote.core.models import Models
from symbiote.core.tools import Tool
from symbiote.journal.blobs import Blobs
from symbiote.journal.shelf import Shelf
from symbiote.providers.chain import Chain
from symbiote.providers.discover import NO_PROVIDER
from symbiote.security.sandbox import Sandbox
from symbiote.security.workspace import Workspace
from symbiote.tools.processes import Processes
from symbiote.tools.registry import Toolbox, builtin_tools
from symbiote.usage.ledger import Ledger

log = logging.getLogger(__name__)
T = TypeVar("T")


class Daemon:
    def __init__(self, config: Config, models: Models | None = None, tools: Sequence[Tool] = ()) -> None:
        """`models` stands in for the provider chain, and `tools` join the built-in ones."""
        self.config = config
        self.url = ""
        self.services: dict[type, Any] = {Config: config}
        """Every part by its type. Tools and routes reach them from here."""
        self._stops = AsyncExitStack()
        try:
            self._build(models, tools)
        except Invalid as error:
            raise Invalid(f"{config.path}: {error}") from None

    def _build(self, models: Models | None, tools: Sequence[Tool]) -> None:
        config, settings, add = self.config, self.config.settings, self._add
        ledger = add(Ledger(config, lambda text: self.services[HomeChat].tell(text)))
        self.chain = add(Chain(settings.chain, config.env, ledger))
        models = models or self.chain
        self.channels: dict[str, Channel] = {http.NAME: http.HttpChannel()}
        workspace = add(Workspace(config.home, settings.tools.folders, config.path))
        self.processes = add(Processes(add(Sandbox(workspace))))
        toolbox = add(Toolbox(settings.tools, [*builtin_tools(), *tools]))
        prompt, calls = Prompt(settings, workspace, toolbox), Calls(toolbox, workspace, self.services)
        window = add(Window(models, workspace, settings.sessions.max_tokens))
        loop = Loop(settings.sessions, models, prompt, window, toolbox, calls, add(Blobs(config.home.state)))
        commands, shelf = Commands(), Shelf(config.home.state, config.redact)
        self.agent = add(Agent(settings.sessions, shelf, loop, commands, Outbox(self.channels)))
        monitor = add(Monitor(settings.name, self.agent, self.chain, ledger, self.channels))
        add(HomeChat(self.agent, settings.home_session))
        commands.table |= {
            "status": Command("Show what is running and what is wrong.", monitor.command),
            "model": Command("Show the models, or switch this chat to one.", partial(choose_model, self.chain)),
            "usage": Command("Show tokens and money spent.", monitor.usage_command),
            "compact": Command("Summarise the conversation now.", window.command, "after"),
        }
        commands.on_stop.append(self.processes.stop)
        add(Guard(config))

    def _add(self, part: T) -> T:
        self.services[type(part)] = part
        return part

    async def start(self) -> None:
        try:
            await self._listen()
            self._stops.push_async_callback(self.chain.close)
            self._stops.push_async_callback(self.processes.close)
            self._stops.push_async_callback(self.agent.close)
            self.agent.start()
            self._stops.callback(asyncio.create_task(self._warm_up()).cancel)
        except BaseException:
            await self.stop()
            raise

    async def stop(self) -> None:
        await self._stops.aclose()

    async def _warm_up(self) -> None:
        """Load the providers' SDKs while nobody waits."""
        if await self.chain.find():
            await self.chain.prepare()
        else:
            log.warning(NO_PROVIDER)

    async def _listen(self) -> None:
        host, port = self.config.settings.web_host, self.config.settings.web_port
        # No access log: the sign-in link holds the token. A client that hangs up ends its handler, not its turn.
        runner = web.AppRunner(make_app(self.services), access_log=None, handler_cancellation=True, shutdown_timeout=1)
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
