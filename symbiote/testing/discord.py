"""A stand-in for Discord on loopback, which the real discord.py client signs in to."""

import asyncio
from contextlib import suppress
from typing import Any

from aiohttp import web

from symbiote.testing import discord_world as world
from symbiote.testing.discord_rest import VOICE_NOTE, DiscordRest
from symbiote.testing.discord_world import BOT, GROUP, GUILD, OWNER, ROOMS, Json
from symbiote.testing.loopback import LoopbackServer

MESSAGE_CONTENT = 1 << 15


class DiscordServer(DiscordRest, LoopbackServer):
    """Serves on a thread of its own inside a `with` block. The ids are in `discord_world`."""

    ends_handlers = False

    def __init__(self) -> None:
        super().__init__()
        self.identified = self.resumed = 0
        self.presence = "online"
        self.accepting = True
        """While false, the gateway keeps a new connection waiting."""
        self._socket: web.WebSocketResponse | None = None
        self._session = ""
        self._events: list[Json] = []

    @property
    def connected(self) -> bool:
        return self._socket is not None

    def settings(self, **more: object) -> Json:
        """The `channels.discord` section."""
        addresses = {"apiUrl": f"{self.url}/api/v10", "gatewayUrl": self.url.replace("http", "ws", 1)}
        return {"token": self.token, "owners": [OWNER], "groups": [GROUP], **addresses, **more}

    def say(
        self, author: str, channel: str, text: str, file: tuple[str, str, bytes] | None = None, **more: Any
    ) -> Json:
        """`file` is a name, a type and the content; audio/ogg makes a voice note."""
        message = world.message(author, channel, text) | more
        if file:
            message |= {"attachments": [self.attach(*file)], "flags": VOICE_NOTE if file[1] == "audio/ogg" else 0}
        self.history[channel].append(message)
        self.dispatch("MESSAGE_CREATE", message)
        return message

    def react(self, author: str, message: Json, emoji: str) -> None:
        event = {"user_id": author, "message_id": message["id"], "message_author_id": message["author"]["id"]}
        event |= {"emoji": {"id": None, "name": emoji}, "type": 0, "burst": False}
        self.dispatch("MESSAGE_REACTION_ADD", event | world.located(message["channel_id"]))

    def click(self, author: str, message: Json, label: str) -> None:
        button = next(each for each in message["components"][0]["components"] if each["label"] == label)
        data = {"component_type": 2, "custom_id": button["custom_id"]}
        self._interact(author, message["channel_id"], 3, data, message["id"])

    def slash(self, author: str, channel: str, name: str) -> None:
        self._interact(author, channel, 2, {"id": BOT, "type": 1, "name": name})

    def dispatch(self, name: str, data: Json) -> None:
        self._wait(self._dispatch(name, data))

    def disconnect(self, *, resumable: bool = True) -> None:
        if not resumable:
            self._session = ""
        socket, self._socket = self._socket, None
        if socket is not None:
            self._wait(socket.close(code=4000))

    def _interact(self, author: str, channel: str, kind: int, data: Json, token: str = "once") -> None:
        """A button's token is the id of its message."""
        who = {"member": world.member(author)} if channel in ROOMS else {"user": world.user(author)}
        event = {"id": world.snowflake(), "application_id": BOT, "type": kind, "token": token, "version": 1}
        more = {"data": data, "channel": world.channel(channel), "attachment_size_limit": 10 << 20}
        self.dispatch("INTERACTION_CREATE", event | more | who | world.located(channel))

    def _application(self) -> web.Application:
        app = web.Application(client_max_size=10 << 20)
        app.router.add_get("/", self._gateway)
        app.router.add_get("/attachments/{id}", self._download)
        app.router.add_route("*", "/api/v10/{path:.+}", self._rest)
        return app

    async def _dispatch(self, name: str, data: Json) -> None:
        self._events.append({"op": 0, "t": name, "s": len(self._events) + 1, "d": data})
        if self._socket is not None:
            with suppress(ConnectionError):
                await self._socket.send_json(self._events[-1])

    async def _gateway(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(timeout=0.2)
        await socket.prepare(request)
        with suppress(ConnectionError):
            while not self.accepting:
                await asyncio.sleep(0.01)
            await socket.send_json({"op": 10, "d": {"heartbeat_interval": 45000}})
            async for frame in socket:
                if frame.type is web.WSMsgType.TEXT:
                    await self._obey(socket, frame.json()["op"], frame.json()["d"])
        if self._socket is socket:
            self._socket = None
        return socket

    async def _obey(self, socket: web.WebSocketResponse, operation: int, data: Json) -> None:
        match operation:
            case 1:
                await socket.send_json({"op": 11})
            case 2 | 6 if data["token"] != self.token:
                await socket.close(code=4004)
            case 2 if data["intents"] & MESSAGE_CONTENT and not self.intent:
                await socket.close(code=4014)
            case 2:
                self._socket, self._session, self._events = socket, world.snowflake(), []
                ready = {"user": world.user(BOT), "guilds": [{"id": GUILD, "unavailable": True}]}
                session = {"session_id": self._session, "resume_gateway_url": self.settings()["gatewayUrl"]}
                self.identified += 1
                await self._dispatch("READY", ready | session | {"application": {"id": BOT, "flags": 0}})
                await self._dispatch("GUILD_CREATE", world.guild())
            case 3:
                self.presence = data["status"]
            case 6 if data["session_id"] == self._session:
                for event in self._events[data["seq"] :]:
                    await socket.send_json(event)
                self._socket = socket
                self.resumed += 1
                await self._dispatch("RESUMED", {})
            case 6:
                await socket.send_json({"op": 9, "d": False})
