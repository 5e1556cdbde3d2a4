"""Hands each room's messages over in order, or notes them in the backlog, and only then moves the sync token."""

import asyncio
import logging
import time

import nio

from symbiote.channels.matrix.backlog import Backlog
from symbiote.channels.matrix.client import Client
from symbiote.channels.matrix.events import ENCRYPTED, Event, parse
from symbiote.channels.matrix.incoming import MEDIA, translate
from symbiote.channels.matrix.invitations import is_admitted
from symbiote.channels.matrix.ledger import Locked, Position, Waiting
from symbiote.channels.matrix.rooms import Rooms
from symbiote.channels.matrix.settings import Place
from symbiote.channels.matrix.timeline import new_events
from symbiote.core.channels import Inbox, Incoming
from symbiote.core.errors import StorageError
from symbiote.storage.interface import Table

log = logging.getLogger(__name__)
KINDS = ("m.room.message", "m.sticker", "m.reaction", ENCRYPTED)
KEY_SECONDS = 30
"""How long a message waits for its key."""
UNREADABLE = (
    "I could not decrypt a message of yours, as its key did not reach me. Please send it again. "
    "If that fails too, type `/discardsession` first, and let your client send to unverified devices."
)


class Reader:
    def __init__(self, client: Client, rooms: Rooms, table: Table, inbox: Inbox) -> None:
        self._client, self._rooms, self._table, self._inbox = client, rooms, table, inbox
        self.position = table.rows(Position).get(client.user) or Position(client.user, "", ())
        self.backlog = Backlog(table, self._take_waiting)
        self._unlocking = asyncio.Lock()

    async def read(self, batch: nio.SyncResponse) -> None:
        """The very first batch is history, and only sets the position."""
        if batch.to_device_events:
            await self.unlock(keys_came=True)
        if self.position.token:
            async with asyncio.TaskGroup() as tasks:
                for room, info in batch.rooms.join.items():
                    tasks.create_task(self._read_room(room, info.timeline))
        before = self.position
        self.position = Position(before.key, batch.next_batch, tuple(self._client.rooms))
        if batch.rooms.join or batch.rooms.invite or batch.rooms.leave or batch.to_device_events or not before.token:
            try:
                self._table.put(self.position)
                await self._table.sync()
            except StorageError as error:  # a full disk must not stop the reply that says so
                log.warning("The Matrix sync token was not saved: %s", error)
        self.backlog.work_off()

    async def _read_room(self, room: str, timeline: nio.Timeline) -> None:
        since = self.position.token if room in self.position.rooms else ""
        for source in await new_events(self._client, room, timeline, since):
            if (event := parse(source)) and (place := self._place(room, event)):
                slow = event.content.msgtype in MEDIA or self.backlog.holds(room)
                if not (slow and self.backlog.add(room, event.event_id)):
                    await self._take(event, place)

    async def _take_waiting(self, row: Waiting) -> None:
        event = parse(await self._client.event(row.room, row.key))
        if event and (place := self._place(row.room, event)):
            await self._take(event, place)

    async def _take(self, event: Event, place: Place) -> None:
        if event.type != ENCRYPTED:
            await self._hand_over(event, place)
        elif await is_admitted(self._inbox, place, event.sender, self._name(place.room, event), knock=True):
            self._table.put(Locked(event.event_id, place.room, time.time()))

    def _place(self, room: str, event: Event) -> Place | None:
        """None for what gets no answer. A notice is how another bot writes."""
        if event.type not in KINDS or event.sender == self._client.user or event.content.msgtype == "m.notice":
            return None
        if event.relation.rel_type == "m.replace" or event.content.msgtype.startswith("m.key."):
            return None
        if event.type == ENCRYPTED and (
            not event.content.session_id or event.relation.rel_type not in ("", "m.thread")
        ):
            return None  # It was deleted, or is a reaction or a vote.
        return self._rooms.place(room, event.sender, event.thread)

    def _name(self, room: str, event: Event) -> str:
        member = self._client.rooms[room].users.get(event.sender)
        return str(member.name) if member else event.sender

    async def _hand_over(self, event: Event, place: Place) -> None:
        if incoming := await translate(self._client, event, place, self._name(place.room, event)):
            await self._inbox(incoming)

    async def unlock(self, *, keys_came: bool = False) -> None:
        """Try again the messages that could not be decrypted, and give up on those that have waited long enough."""
        async with self._unlocking:
            for locked in list(self._table.rows(Locked).values()):
                overdue = time.time() - locked.since > KEY_SECONDS
                if not (keys_came or overdue):
                    continue
                event = parse(await self._client.event(locked.room, locked.key))
                if event and (place := self._place(locked.room, event)):
                    if event.type != ENCRYPTED:
                        await self._hand_over(event, place)
                    elif overdue:
                        await self._give_up(event, place)
                    else:
                        continue
                self._table.remove(Locked, locked.key)

    async def _give_up(self, event: Event, place: Place) -> None:
        """In a group it may not have been meant for us, so all that one key locks shares one id, and one notice."""
        log.warning("A Matrix message in %s could not be decrypted.", place.room)
        message = Incoming(
            id=event.event_id if place.person else f"key:{event.content.session_id[:64]}",
            chat=place.chat,
            user_ids=(event.sender,),
            name=self._name(place.room, event),
            text="[a message that could not be decrypted]",
            group_id=place.group,
            unreadable=UNREADABLE,
        )
        await self._inbox(message)
