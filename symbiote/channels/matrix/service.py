"""The channel as the daemon sees it. It outlives each connection, and loads matrix-nio only when run."""

import asyncio
import importlib
from contextlib import closing
from typing import TYPE_CHECKING

import aiohttp

from symbiote.channels.declaration import ChannelContext
from symbiote.channels.matrix.api import Api, LoginRefused
from symbiote.channels.matrix.device import Device
from symbiote.channels.matrix.ledger import TABLE
from symbiote.channels.matrix.settings import MODULES, MatrixSettings, Place
from symbiote.config.extras import missing
from symbiote.core.channels import Action, ChannelStatus, Inbox, Outgoing, Roster
from symbiote.core.errors import SymbioteError
from symbiote.core.people import Chat

if TYPE_CHECKING:
    from symbiote.channels.matrix.connection import Connection


class MatrixService:
    def __init__(self, settings: MatrixSettings, context: ChannelContext) -> None:
        self.roster = Roster(settings.owners, settings.guests, settings.groups)
        self._settings, self._context = settings, context
        self._device = Device(context.storage.local.kept("matrix"), settings, context.config)
        self._connection: Connection | None = None
        self._otherwise = ChannelStatus("connecting")
        self._refused = False

    def status(self) -> ChannelStatus:
        return self._connection.status() if self._connection and self._connection.online else self._otherwise

    async def run(self, inbox: Inbox) -> None:
        if self._refused:  # Servers lock an account that keeps trying a wrong password.
            raise SymbioteError(self._otherwise.detail)
        try:
            await self._connect(inbox)
        except SymbioteError as error:
            self._refused = isinstance(error, LoginRefused)
            self._otherwise = ChannelStatus("down", f"{error} Then restart." if self._refused else str(error))
            raise SymbioteError(self._otherwise.detail) from None
        finally:
            self._connection = None

    async def _connect(self, inbox: Inbox) -> None:
        settings = self._settings
        if command := missing("matrix", MODULES):
            raise SymbioteError(f"Matrix needs the extra `matrix`. Install it and restart: {command}")
        if not settings.user:
            raise LoginRefused("There is no account. Run `symbiote init --matrix`.")
        module = await asyncio.to_thread(importlib.import_module, "symbiote.channels.matrix.connection")
        async with aiohttp.ClientSession(connector=self._context.config.proxies.connector()) as http:
            api = Api(http, settings)
            await api.discover()
            device = await self._device.sign_in(api)
            with closing(module.Client(api, settings.user, device, self._device.folder)) as client:
                connection = module.Connection(client, settings, self._context.storage.table(TABLE), inbox)
                self._connection = connection
                await connection.serve()

    async def send(self, message: Outgoing) -> str:
        return await self._online().posts.send(message)

    async def working(self, chat: Chat, key: str, draft: str | None) -> None:
        if self._connection and self._connection.online:
            await self._connection.posts.working(Place.of(chat.id), busy=draft is not None)

    async def act(self, action: Action) -> str:
        return await self._online().actions.do(action)

    def _online(self) -> "Connection":
        if not (self._connection and self._connection.online):
            raise SymbioteError(f"Matrix is not connected. {self._otherwise.detail}".strip())
        return self._connection
