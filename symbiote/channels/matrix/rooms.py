"""Which rooms are private, and with whom."""

import asyncio
from collections.abc import Collection
from contextlib import suppress

from symbiote.channels.matrix.api import Unknown, path
from symbiote.channels.matrix.client import Client
from symbiote.channels.matrix.settings import Place
from symbiote.core.channels import Undeliverable

ENCRYPTION = {"type": "m.room.encryption", "state_key": "", "content": {"algorithm": "m.megolm.v1.aes-sha2"}}


class Rooms:
    def __init__(self, client: Client, groups: Collection[str]) -> None:
        self._client, self._groups = client, groups
        self._opening = asyncio.Lock()
        self._last_used: dict[str, str] = {}

    def place(self, room: str, sender: str, thread: str = "") -> Place | None:
        """The chat that a message belongs to. None in a room that is neither listed nor private."""
        place = Place(room, "" if room in self._groups else sender, thread)
        if not self.holds(place):
            return None
        if place.person:
            self._last_used[sender] = room
        return place

    def holds(self, place: Place) -> bool:
        """Whether, as of the last sync, we are in the room and a private chat has no other reader."""
        room = self._client.rooms.get(place.room)
        if not (room and place.person):
            return bool(room)
        alone = set(room.users) == {self._client.user, place.person}  # Those who are invited count too.
        return alone and room.history_visibility != "world_readable" and place.room not in self._groups

    async def confirm(self, place: Place, *, may_open: bool = True) -> Place:
        """Where to write now. A private chat whose room has gained a reader moves to a room that has none."""
        if place.room and await self._still_holds(place):
            return place
        if not place.person:
            raise Undeliverable(f"The agent is not in the room {place.room}.")
        old = self._client.rooms.get(place.room)
        has_left = bool(place.room) and not (old and place.person in old.users)
        return await self.with_person(place.person, may_open=may_open and not has_left)

    async def with_person(self, person: str, *, may_open: bool = True) -> Place:
        if person == self._client.user:
            raise Undeliverable("That is the agent's own account.")
        async with self._opening:
            rooms = self._client.rooms
            places = [Place(each, person) for each in sorted(rooms) if self.holds(Place(each, person))]
            places.sort(key=lambda each: (person in rooms[each.room].invited_users, not rooms[each.room].encrypted))
            places.sort(key=lambda each: each.room != self._last_used.get(person))
            for place in places:
                if await self._still_holds(place):
                    return place
            if not may_open:
                raise Undeliverable(f"{person} has no private room with the agent any more.")
            await self._look_up(person)
            body = {"preset": "trusted_private_chat", "is_direct": True, "invite": [person]}
            made = await self._client.api.call("POST", path("createRoom"), body | {"initial_state": [ENCRYPTION]})
            place = Place(made["room_id"], person)
            await self._client.until(lambda: self.holds(place) and rooms[place.room].encrypted)
            return place

    async def _look_up(self, person: str) -> None:
        """Each failed invitation would leave an empty room behind."""
        try:
            await self._client.api.call("GET", path("profile", person))
        except Unknown:
            raise Undeliverable(f"There is no Matrix account {person}.") from None
        except Undeliverable:  # Their server keeps profiles to itself.
            return

    async def _still_holds(self, place: Place) -> bool:
        """The server is asked, since a sync may be on its way."""
        if not (place.person and self.holds(place)):
            return self.holds(place)
        with suppress(Undeliverable):  # We have been put out of it.
            state = await self._client.api.call("GET", path("rooms", place.room, "state"))
            contents = {(each["type"], each["state_key"]): each["content"] for each in state}
            readers = {
                key
                for (kind, key), content in contents.items()
                if kind == "m.room.member" and content.get("membership") in ("join", "invite")
            }
            visibility = contents.get(("m.room.history_visibility", ""), {}).get("history_visibility")
            return readers == {self._client.user, place.person} and visibility != "world_readable"
        return False
