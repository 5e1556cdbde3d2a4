"""What the agent writes: replies in parts, files, and the sign that it is typing."""

import asyncio
import hashlib
import re
import time
from contextlib import suppress

from nio.crypto.attachments import encrypt_attachment

from symbiote.channels.bang import with_hint
from symbiote.channels.matrix.api import Json, path
from symbiote.channels.matrix.client import Client
from symbiote.channels.matrix.markup import contents, quiet
from symbiote.channels.matrix.rooms import Rooms
from symbiote.channels.matrix.settings import EVENT, Place
from symbiote.core.channels import File, Outgoing, Undeliverable
from symbiote.core.errors import SymbioteError

TYPING_SECONDS = 10
NO_MENTIONS: Json = {"m.mentions": {}}
"""With this, a name or @room in the text notifies nobody."""


class Posts:
    def __init__(self, client: Client, rooms: Rooms) -> None:
        self._client, self._rooms = client, rooms
        self._typing_due: dict[str, float] = {}

    async def send(self, message: Outgoing) -> str:
        """Each part's transaction id is the same on every attempt, so the server drops what it has already."""
        asked = Place.of(message.chat.id)
        parts: list[Json | File] = [
            *await asyncio.to_thread(contents, with_hint(message.text)),
            *message.files,
        ]
        if not parts:
            raise Undeliverable("Matrix takes no empty message.")
        ids: list[str] = []
        for index, part in enumerate(parts):
            place = await self._rooms.confirm(asked)
            content = await self._upload(place.room, part) if isinstance(part, File) else part
            reply_to = message.reply_to if not ids and asked.room in ("", place.room) else ""
            key = f"{message.chat.id} {message.id} {index} {content['body']}"
            ids.append(await self.post(place, content | NO_MENTIONS | _relation(place.thread, reply_to), key))
        await self.working(asked, busy=False)
        return ids[0]

    async def post(self, place: Place, content: Json, key: str, kind: str = "m.room.message") -> str:
        tx_id = hashlib.sha256(key.encode("utf-8", "replace")).hexdigest()[:32]
        return await self._client.send(place.room, kind, content, tx_id, lambda: self._rooms.holds(place))

    async def _upload(self, room: str, file: File) -> Json:
        api, kind = self._client.api, file.mime.partition("/")[0]
        info: Json = {"mimetype": file.mime, "size": len(file.data)}
        msgtype = f"m.{kind}" if kind in ("image", "audio", "video") else "m.file"
        content: Json = {"msgtype": msgtype, "body": quiet(file.name), "info": info}
        if file.voice:
            info["duration"] = round(file.seconds * 1000)
            content |= {"org.matrix.msc3245.voice": {}, "org.matrix.msc1767.audio": {"duration": info["duration"]}}
        if not self._client.rooms[room].encrypted:
            return content | {"url": await api.upload(file.data, file.mime)}
        sealed, keys = await asyncio.to_thread(encrypt_attachment, file.data)
        return content | {"file": keys | {"url": await api.upload(sealed, "application/octet-stream")}}

    async def working(self, place: Place, *, busy: bool) -> None:
        now, due = time.monotonic(), self._typing_due.get(place.room, 0)
        if not self._rooms.holds(place) or (now < due if busy else not due):
            return
        self._typing_due[place.room] = now + TYPING_SECONDS if busy else 0
        with suppress(SymbioteError):
            await self.typing(place.room, on=busy)

    async def typing(self, room: str, *, on: bool = True) -> None:
        body = {"typing": True, "timeout": TYPING_SECONDS * 1500} if on else {"typing": False}
        await self._client.api.call("PUT", path("rooms", room, "typing", self._client.user), body)


def _relation(thread: str, reply_to: str) -> Json:
    reply_to = reply_to if re.fullmatch(EVENT, reply_to) else ""
    relation: Json = {"m.in_reply_to": {"event_id": reply_to or thread}}
    if thread:
        relation |= {"rel_type": "m.thread", "event_id": thread, "is_falling_back": not reply_to}
    return {"m.relates_to": relation} if thread or reply_to else {}
