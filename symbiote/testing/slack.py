"""A stand-in for Slack on loopback, which the real slack-sdk talks to. Like Slack, it replays no missed event."""

import html
import time
import uuid
from contextlib import suppress
from typing import Any

from aiohttp import web

from symbiote.channels.slack.manifest import SCOPES
from symbiote.testing.channel_driver import Upload
from symbiote.testing.loopback import LoopbackServer
from symbiote.testing.slack_api import BOT, GROUP, GUEST, OWNER, Json, Refusal, Workspace

WRITES = ("chat.", "files.complete", "files.getUpload", "reactions.")


class SlackServer(Workspace, LoopbackServer):
    """Serves on a thread of its own inside a `with` block. The ids are in `slack_api`."""

    ends_handlers = False

    def __init__(self) -> None:
        super().__init__()
        self.bot_token, self.app_token = "xoxb-1-stand-in-bot", "xapp-1-stand-in-app"
        self.scopes = list(SCOPES)
        self.requests: list[tuple[str, Json]] = []
        self.unacknowledged: set[str] = set()
        self.connections = 0
        self.down = False
        """While true, every write fails with 503."""
        self.limited: dict[str, int] = {}
        """The next call of each method gets a 429 that asks for so many seconds."""
        self.cut: set[str] = set()
        """The next call of each method takes effect, and its answer is lost."""
        self._paused: dict[str, float] = {}
        self._socket: web.WebSocketResponse | None = None

    @property
    def connected(self) -> bool:
        return self._socket is not None

    def settings(self, **more: object) -> Json:
        """The `channels.slack` section."""
        tokens = {"botToken": self.bot_token, "appToken": self.app_token, "apiUrl": f"{self.url}/api/"}
        return {**tokens, "owners": [OWNER], "guests": [GUEST], "groups": [GROUP], **more}

    def say(
        self, user: str, channel: str, text: str, file: Upload | None = None, thread: str = "", **more: Any
    ) -> Json:
        """`text` is as Slack sends it, with its escapes. A file of type audio/ogg is a voice clip."""
        if file:
            name, mime, data = file
            about = self.new_file(user, name, mime, len(data))
            self.blobs[about["id"]] = data
            clip = {"subtype": "slack_audio"} if mime == "audio/ogg" else {}
            more |= {"subtype": "file_share", "files": [about | clip]}
        event = self.add(channel, user, text, thread, **more) | {"channel": channel}
        self.dispatch(event)
        if f"<@{BOT}>" in text and not channel.startswith("D"):
            self.dispatch(event | {"type": "app_mention"})
        return event

    def react(self, user: str, channel: str, message: Json, name: str) -> None:
        item = {"type": "message", "channel": channel, "ts": message["ts"]}
        self.dispatch(
            {"type": "reaction_added", "user": user, "reaction": name, "item": item, "item_user": message["user"]}
        )

    def press(self, user: str, channel: str, message: Json, label: str) -> None:
        button = next(each for each in message["blocks"][-1]["elements"] if each["text"]["text"] == label)
        where = {"user": {"id": user}, "channel": {"id": channel}, "message": message}
        self._send(
            "interactive", {"type": "block_actions", "actions": [button | {"action_ts": self.timestamp()}], **where}
        )

    def slash(self, user: str, channel: str, text: str) -> None:
        where = {"user_id": user, "channel_id": channel, "trigger_id": self.timestamp()}
        self._send("slash_commands", {"command": "/symbiote", "text": text, **where})

    def dispatch(self, event: Json) -> None:
        self._send("events_api", {"type": "event_callback", "event": event})

    def refresh(self) -> None:
        """Ask for a new connection, as Slack does every few hours. Events are lost until there is one."""
        socket, self._socket = self._socket, None
        if socket is not None:
            self._wait(socket.send_json({"type": "disconnect", "reason": "refresh_requested"}))

    def posts(self, channel: str) -> list[Json]:
        """The app's messages there and in its threads."""
        return [each for each in list(self.history[channel]) if each["user"] == BOT]

    def texts(self, channel: str) -> list[str]:
        """As a reader sees them: blocks take the place of the text."""
        shown = (
            "\n".join(block["text"]["text"] for block in post.get("blocks", []) if "text" in block) or post["text"]
            for post in self.posts(channel)
        )
        return [html.unescape(text) for text in shown if text]

    def calls(self, method: str) -> list[Json]:
        return [given for name, given in list(self.requests) if name == method]

    def _send(self, kind: str, payload: Json) -> None:
        if (socket := self._socket) is not None:
            self.unacknowledged.add(key := str(uuid.uuid4()))
            with suppress(ConnectionError):
                self._wait(socket.send_json({"type": kind, "envelope_id": key, "payload": payload}))

    def _application(self) -> web.Application:
        app = web.Application(client_max_size=32 << 20)
        app.router.add_get("/link", self._link)
        app.router.add_get("/files/{id}", self._download)
        app.router.add_post("/upload/{id}", self._upload)
        app.router.add_route("*", "/api/{method}", self._api)
        return app

    async def _link(self, request: web.Request) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(timeout=0.2)
        await socket.prepare(request)
        with suppress(ConnectionError):
            await socket.send_json({"type": "hello", "num_connections": 1})
            self._socket = socket
            self.connections += 1
            async for frame in socket:
                if frame.type is web.WSMsgType.TEXT:
                    self.unacknowledged.discard(frame.json()["envelope_id"])
        if self._socket is socket:
            self._socket = None
        return socket

    async def _download(self, request: web.Request) -> web.Response:
        if request.headers.get("Authorization") != f"Bearer {self.bot_token}":
            raise web.HTTPForbidden
        return web.Response(body=self.blobs[request.match_info["id"]])

    async def _upload(self, request: web.Request) -> web.Response:
        key, data = request.match_info["id"], await request.read()
        if len(data) != self.files[key]["size"]:
            raise web.HTTPBadRequest
        self.blobs[key] = data
        return web.Response(text=f"OK - {len(data)}")

    async def _api(self, request: web.Request) -> web.Response:
        method = request.match_info["method"]
        given = dict(request.query)
        if request.content_type == "application/json" and method.startswith(("chat.", "files.complete")):
            given |= await request.json()
        self.requests.append((method, given))
        if self.down and method.startswith(WRITES):
            return web.Response(status=503, text="<h1>Unavailable</h1>", content_type="text/html")
        if method in self.limited:
            self._paused[method] = time.monotonic() + self.limited.pop(method)
        if (pause := self._paused.get(method, 0) - time.monotonic()) > 0:
            limit = {"ok": False, "error": "ratelimited"}
            return web.json_response(limit, status=429, headers={"Retry-After": str(int(pause) + 1)})
        try:
            answer = {"ok": True, **self._answer(method, given, request.headers.get("Authorization", ""))}
        except Refusal as refusal:
            answer = {"ok": False, "error": str(refusal)}
        if method in self.cut and request.transport:
            self.cut.remove(method)
            request.transport.close()
        return web.json_response(answer, headers={"x-oauth-scopes": ",".join(self.scopes)})

    def _answer(self, method: str, given: Json, authorization: str) -> Json:
        if authorization != f"Bearer {self.app_token if method.startswith('apps.') else self.bot_token}":
            raise Refusal("invalid_auth")
        if not (handler := getattr(self, f"api_{method.replace('.', '_')}", None)):
            raise Refusal("unknown_method")
        try:
            return dict(handler(given))
        except KeyError:
            raise Refusal("invalid_arguments") from None
