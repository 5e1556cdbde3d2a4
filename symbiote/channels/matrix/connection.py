"""One signed-in client: the sync loop, and the chores beside it."""

import asyncio
import logging
from contextlib import suppress

from symbiote.channels.matrix.actions import Actions
from symbiote.channels.matrix.client import Client
from symbiote.channels.matrix.invitations import Invitations
from symbiote.channels.matrix.ledger import Invitation, Locked, Waiting
from symbiote.channels.matrix.posts import Posts
from symbiote.channels.matrix.reader import Reader
from symbiote.channels.matrix.rooms import Rooms
from symbiote.channels.matrix.settings import MatrixSettings
from symbiote.core.channels import ChannelStatus, Inbox
from symbiote.core.errors import SymbioteError
from symbiote.storage.interface import Table

log = logging.getLogger(__name__)
CHORE_SECONDS = 3


class Connection:
    def __init__(self, client: Client, settings: MatrixSettings, table: Table, inbox: Inbox) -> None:
        self._client, self._settings, self._table = client, settings, table
        rooms = Rooms(client, settings.groups)
        self.posts = Posts(client, rooms)
        self.actions = Actions(client, rooms, self.posts)
        self._reader = Reader(client, rooms, table, inbox)
        self._invitations = Invitations(client, rooms, settings, table, inbox)
        self._chores_due = asyncio.Event()
        self.online = False

    def status(self) -> ChannelStatus:
        if absent := [each for each in self._settings.groups if each not in self._client.rooms]:
            cure = f"Check the id in groups, and invite {self._client.user} there from an owner's account."
            return ChannelStatus("connected", f"The agent is not in room {', '.join(absent)}. {cure}", impaired=True)
        return ChannelStatus("connected")

    async def serve(self) -> None:
        chores = asyncio.create_task(self._do_chores())
        try:
            while True:
                batch = await self._client.sync(self._reader.position.token, first=not self.online)
                await self._client.tend_keys()
                self.online = True
                await self._invitations.note(batch)
                await self._reader.read(batch)
                self._chores_due.set()
        except* SymbioteError as errors:
            raise errors.exceptions[0] from None
        finally:
            self.online = False
            chores.cancel()
            await asyncio.wait([chores])
            await self._reader.backlog.close()

    async def _do_chores(self) -> None:
        """These may wait for a sync, so the sync loop cannot do them."""
        while True:
            waiting = self.online and any(self._table.rows(kind) for kind in (Invitation, Locked, Waiting))
            with suppress(TimeoutError):
                async with asyncio.timeout(CHORE_SECONDS if waiting else None):
                    await self._chores_due.wait()
            self._chores_due.clear()
            self._reader.backlog.work_off()
            try:
                await self._invitations.answer()
                await self._reader.unlock()
            except Exception as error:
                log.warning("Matrix will try again: %r", error, exc_info=not isinstance(error, SymbioteError))
