"""An owner's invitation is accepted, a guest's is answered with one of our own, and a stranger's waits."""

import logging
import time
from dataclasses import replace

import nio

from symbiote.channels.matrix.api import path
from symbiote.channels.matrix.client import Client
from symbiote.channels.matrix.ledger import Invitation
from symbiote.channels.matrix.rooms import Rooms
from symbiote.channels.matrix.settings import MatrixSettings, Place
from symbiote.core.channels import Inbox, Incoming, Undeliverable
from symbiote.core.errors import SymbioteError
from symbiote.storage.interface import Table

log = logging.getLogger(__name__)
MOST_WAITING = 100
RETRY_SECONDS = 30


async def is_admitted(inbox: Inbox, place: Place, sender: str, name: str, *, knock: bool = False) -> bool:
    """An empty reaction starts nothing. With `knock`, the owner hears of a stranger."""
    probe = Incoming(
        id="probe", chat=place.chat, user_ids=(sender,), name=name, text="", group_id=place.group, reaction=True
    )
    return await inbox(probe) or (knock and await inbox(replace(probe, reaction=False)))


class Invitations:
    def __init__(self, client: Client, rooms: Rooms, settings: MatrixSettings, table: Table, inbox: Inbox) -> None:
        self._client, self._rooms, self._owners, self._table, self._inbox = client, rooms, settings.owners, table, inbox
        self._retry_at: dict[str, float] = {}

    async def note(self, batch: nio.SyncResponse) -> None:
        waiting = self._table.rows(Invitation)
        if over := [each for each in (*batch.rooms.leave, *batch.rooms.join) if each in waiting]:
            self._table.remove(Invitation, *over)
        for room_id in batch.rooms.invite:
            room = self._client.nio.invited_rooms.pop(room_id, None)
            if room and room.inviter:
                sender, name = room.inviter, room.user_name(room.inviter) or ""
                admitted = await is_admitted(self._inbox, Place(room_id, sender), sender, name, knock=True)
                strangers = [
                    key for key, each in self._table.rows(Invitation).items() if each.sender not in self._owners
                ]
                if not admitted and len(strangers) >= MOST_WAITING:
                    self._table.remove(Invitation, strangers[0])
                self._table.put(Invitation(room_id, sender))

    async def answer(self) -> None:
        for room, invitation in list(self._table.rows(Invitation).items()):
            if time.monotonic() < self._retry_at.get(room, 0):
                continue
            sender = invitation.sender
            try:
                if sender in self._owners:
                    await self._client.api.call("POST", path("join", room), {})
                    log.info("Joined the Matrix room %s at the invitation of %s.", room, sender)
                elif await is_admitted(self._inbox, Place(room, sender), sender, ""):
                    await self._rooms.with_person(sender)
                    reason = {"reason": "Write to me in the room that I invited you to."}
                    await self._client.api.call("POST", path("rooms", room, "leave"), reason)
                else:
                    continue
            except Undeliverable as error:
                log.warning("The invitation to the Matrix room %s is dropped: %s", room, error)
            except SymbioteError as error:
                log.warning("The invitation to the Matrix room %s waits: %s", room, error)
                self._retry_at[room] = time.monotonic() + RETRY_SECONDS
                continue
            self._table.remove(Invitation, room)
