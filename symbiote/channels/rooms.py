"""Rooms: the list of them, and the channel that mirrors one to a Discord webhook."""

import asyncio
import re
from dataclasses import replace

import aiohttp
from yarl import URL

from symbiote.config.connector import ProxyFailed
from symbiote.config.proxy import Proxies
from symbiote.core.channels import ChannelStatus, Outgoing, Undeliverable
from symbiote.core.errors import Busy, Invalid, NotFound, SymbioteError
from symbiote.core.rooms import ROOM_NAME, room_of
from symbiote.core.text import shorten
from symbiote.storage.system import Room, System

BUILT_IN = {
    "heartbeat-log": "Each heartbeat's work, a thread a day.",
    "task": "How each of your tasks' runs ended, a thread a day.",
    "reflection": "The agent's evening look back, a thread a day.",
}
MOST = 200
SUPPRESS_EMBEDS = 4  # Discord would fetch each link for a preview.


class Rooms:
    def __init__(self, system: System, proxies: Proxies) -> None:
        self._system, self._proxies = system, proxies
        self._sent: dict[str, int] = {}
        """The parts of a long reply that went before an attempt failed."""
        self.problems: dict[str, str] = {}

    def all(self) -> dict[str, Room]:
        return {name: Room(name, text) for name, text in BUILT_IN.items()} | self._system.rows(Room)

    def get(self, name: str) -> Room:
        if name not in (rooms := self.all()):
            raise NotFound(f"There is no room {shorten(name, 40)}. The rooms are {shorten(', '.join(rooms), 300)}.")
        return rooms[name]

    async def save(self, name: str, description: str | None, webhook: str | None) -> None:
        if not re.fullmatch(ROOM_NAME, name):
            raise Invalid("A room's name is 1 to 32 small letters, digits and hyphens.")
        if name not in (rooms := self.all()) and len(rooms) >= MOST:
            raise Busy(f"The limit is {MOST} rooms. Delete one first.")
        room = rooms.get(name) or Room(name, "")
        if webhook and self._system.redact(webhook) != webhook:
            raise Invalid("webhook: that value is also in .env, so it would be redacted. Take it out there.")
        room = room if description is None else replace(room, description=description)
        self._system.put(room if webhook is None else replace(room, webhook=webhook))
        self.problems.pop(name, None)
        await self._system.sync()

    async def delete(self, name: str) -> None:
        if self.get(name).key in BUILT_IN:
            raise Invalid(f"The room {name} is Symbiote's own, and stays.")
        self._system.remove(Room, name)
        self.problems.pop(name, None)
        await self._system.sync()

    def status(self) -> ChannelStatus:
        return ChannelStatus("connected", " ".join(self.problems.values()), impaired=bool(self.problems))

    async def send(self, message: Outgoing) -> str:
        name, _ = room_of(message.chat.id) or ("", "")
        room = self._system.rows(Room).get(name)
        if room and room.webhook:
            try:
                await self._mirror(room, message)
            except SymbioteError as error:
                self.problems[name] = str(error)
                raise
        self.problems.pop(name, None)
        return message.id

    async def _mirror(self, room: Room, message: Outgoing) -> None:
        """No error quotes the address, which holds the webhook's token."""
        from symbiote.channels.discord.markup import DiscordRenderer

        parts = await asyncio.to_thread(DiscordRenderer().parts, message.text)
        url, whose = URL(room.webhook).update_query(wait="true"), f"The webhook of the room {room.key}"
        async with aiohttp.ClientSession(
            connector=self._proxies.connector(), timeout=aiohttp.ClientTimeout(30)
        ) as http:
            for part in parts[self._sent.get(message.id, 0) :]:
                await self._system.sync()
                body = {"content": part, "allowed_mentions": {"parse": []}, "flags": SUPPRESS_EMBEDS}
                try:
                    async with http.post(url, json=body, allow_redirects=False) as response:
                        status = response.status
                except ProxyFailed as error:
                    raise SymbioteError(f"{whose} cannot be reached. {error}") from None
                except (aiohttp.ClientError, TimeoutError) as error:
                    raise SymbioteError(f"{whose} cannot be reached ({type(error).__name__}).") from None
                if status == 429 or status >= 500:
                    raise SymbioteError(f"{whose} answered {status}, and is tried again.")
                if status >= 300:
                    raise Undeliverable(f"{whose} answered {status}. Set a new one.")
                self._sent[message.id] = self._sent.get(message.id, 0) + 1
        self._sent.pop(message.id, None)
