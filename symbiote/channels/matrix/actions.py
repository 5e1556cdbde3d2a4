"""What the messaging tools can do on Matrix."""

import asyncio

from symbiote.channels.matrix.api import path
from symbiote.channels.matrix.client import Client
from symbiote.channels.matrix.events import parse
from symbiote.channels.matrix.markup import contents
from symbiote.channels.matrix.posts import NO_MENTIONS, Posts
from symbiote.channels.matrix.rooms import Rooms
from symbiote.channels.matrix.settings import Place
from symbiote.core.channels import Action, Undeliverable
from symbiote.core.inbound import new_id

PRESENCES = {"online": "online", "idle": "unavailable", "busy": "unavailable", "offline": "offline"}


class Actions:
    def __init__(self, client: Client, rooms: Rooms, posts: Posts) -> None:
        self._client, self._rooms, self._posts = client, rooms, posts

    async def do(self, action: Action) -> str:
        if action.kind == "voice_members":
            raise Undeliverable("Matrix has no voice channels.")
        if action.kind == "presence":
            if action.value not in PRESENCES:
                raise Undeliverable(f"A presence is one of {', '.join(PRESENCES)}.")
            await self._client.ask(self._client.nio.set_presence(PRESENCES[action.value]))
            return f"Now {action.value}."
        place = await self._rooms.confirm(Place.of(action.chat_id), may_open=False)
        if action.kind == "typing":
            await self._posts.typing(place.room)
            return "Typing."
        return await self._on_message(action, place)

    async def _on_message(self, action: Action, place: Place) -> str:
        api, room, target = self._client.api, place.room, action.message_id
        event = parse(await self._client.event(room, target)) if target.startswith("$") else None
        if not event:
            raise Undeliverable(f'"{target}" is not the id of a message in that chat.')
        if action.kind == "mark_read":
            await api.call("POST", path("rooms", room, "receipt", "m.read", target), {})
            return "Marked as read."
        if action.kind == "delete":
            await api.call("PUT", path("rooms", room, "redact", target, new_id()), {})
            return "Deleted."
        if action.kind == "react":
            relation = {"rel_type": "m.annotation", "event_id": target, "key": action.value}
            await self._posts.post(place, {"m.relates_to": relation}, f"{target} {action.value}", "m.reaction")
            return "Reacted."
        if event.sender != self._client.user:
            raise Undeliverable("Only the agent's own messages can be edited.")
        parts = await asyncio.to_thread(contents, action.value)
        if len(parts) != 1:
            raise Undeliverable("An edited text must fit in one message, and cannot be empty.")
        edit = {
            "msgtype": "m.text",
            "body": f"* {parts[0]['body'][:200]}",
            "m.new_content": parts[0] | NO_MENTIONS,
            "m.relates_to": {"rel_type": "m.replace", "event_id": target},
        }
        await self._posts.post(place, edit | NO_MENTIONS, new_id())
        return "Edited."
