"""The REST half of the Discord stand-in. It refuses what Discord documents that it refuses."""

import itertools
import json
import time
from collections import defaultdict

from aiohttp import web

from symbiote.testing import discord_world as world
from symbiote.testing.discord_world import BOT, DMS, ROOMS, Json

VOICE_NOTE = 1 << 13
UPDATE_MESSAGE = 7
WRITES, WINDOW = 5, 1.0
"""A channel's rate limit. The window is shorter than Discord's, so that tests are quick."""


def answer(value: object, status: int = 200, headers: dict[str, str] | None = None) -> web.Response:
    # discord.py parses JSON only when the type has no charset.
    headers = {"Content-Type": "application/json", "Via": "1.1 google", **(headers or {})}
    return web.Response(body=json.dumps(value).encode(), status=status, headers=headers)


def refuse(status: int, code: int, text: str) -> web.Response:
    return answer({"code": code, "message": text}, status)


class DiscordRest:
    def __init__(self) -> None:
        self.token = "stand-in.bot.token"
        self.intent = True
        self.url = ""
        self.down = False
        """While set, every write to a channel fails with 502."""
        self.failures: list[int] = []
        """Statuses for the next posts. 200 lets one through; 504 stores the post and loses the answer."""
        self.history: defaultdict[str, list[Json]] = defaultdict(list)
        self.requests: list[tuple[str, str, Json]] = []
        self.blobs: dict[str, bytes] = {}
        self.commands: list[Json] = []
        self._nonces: dict[str, Json] = {}
        self._writes: defaultdict[str, list[float]] = defaultdict(list)

    def posts(self, channel: str) -> list[Json]:
        return [each for each in list(self.history[channel]) if each["author"]["id"] == BOT]

    def texts(self, channel: str) -> list[str]:
        return [each["content"] for each in self.posts(channel) if each["content"]]

    def attach(self, name: str, mime: str, data: bytes) -> Json:
        key = world.snowflake()
        self.blobs[key], url = data, f"{self.url}/attachments/{key}"
        return {"id": key, "filename": name, "content_type": mime, "size": len(data), "url": url, "proxy_url": url}

    async def _download(self, request: web.Request) -> web.Response:
        data = self.blobs.get(request.match_info["id"])
        return web.Response(body=data, status=404 if data is None else 200)

    async def _rest(self, request: web.Request) -> web.Response:
        path, body = request.match_info["path"], await self._body(request)
        self.requests.append((request.method, path, body))
        if path.startswith("interactions/"):
            for message in itertools.chain(*self.history.values()):
                if body["type"] == UPDATE_MESSAGE and message["id"] == path.split("/")[2]:
                    message["components"] = body["data"]["components"]
            return answer({"interaction": {"id": path.split("/")[1], "type": 3}})
        if request.headers.get("Authorization") != f"Bot {self.token}":
            return refuse(401, 0, "401: Unauthorized")
        match request.method, path.split("/"):
            case "GET", ["users", "@me"]:
                return answer(world.user(BOT))
            case "GET", ["oauth2", "applications", "@me"] | ["applications", "@me"]:
                return answer(world.application(intent=self.intent))
            case "PUT", ["applications", _, "commands"]:
                self.commands = await request.json()
                return answer(self.commands)
            case "POST", ["users", "@me", "channels"]:
                known = DMS.get(str(body["recipient_id"]))
                return answer(world.channel(known)) if known else refuse(400, 50033, "Invalid Recipient(s)")
            case _, ["channels", channel, *rest] if channel in ROOMS or channel in DMS.values():
                return self._channel(request, channel, rest, body)
        return refuse(404, 10003, "Unknown Channel")

    async def _body(self, request: web.Request) -> Json:
        if request.content_type != "multipart/form-data":
            value = await request.json() if request.can_read_body else {}
            return value if isinstance(value, dict) else {}
        form = await request.post()
        body: Json = json.loads(str(form["payload_json"]))
        for described in body["attachments"]:
            file = form[f"files[{described['id']}]"]
            assert isinstance(file, web.FileField)
            with file.file:
                described |= self.attach(file.filename, file.content_type, file.file.read())
        return body

    def _channel(self, request: web.Request, channel: str, rest: list[str], body: Json) -> web.Response:
        messages = self.history[channel]
        if request.method == "GET":
            after, limit = int(request.query.get("after", 0)), int(request.query.get("limit", 50))
            later = [each for each in messages if int(each["id"]) > after]
            page = later[:limit] if after else later[-limit:]
            return answer(page[::-1] if rest else world.channel(channel))
        if self.down:
            return refuse(502, 0, "Bad Gateway")
        if rest == ["typing"]:
            return web.Response(status=204)
        now, writes = time.monotonic(), self._writes[channel]
        if len(writes) >= WRITES and now < writes[-WRITES] + WINDOW:
            return _slow_down(writes[-WRITES] + WINDOW - now)
        writes.append(now)
        if _malformed(body):
            return refuse(400, 50035, "Invalid Form Body")
        if rest == ["messages"]:
            return self._create(channel, body)
        found = next((each for each in messages if each["id"] == rest[1]), None)
        if not found:
            return refuse(404, 10008, "Unknown Message")
        if request.method == "PATCH":
            if found["author"]["id"] != BOT:
                return refuse(403, 50005, "Cannot edit a message authored by another user")
            found |= body
            return answer(found)
        if request.method == "DELETE":
            messages.remove(found)
        return web.Response(status=204)

    def _create(self, channel: str, body: Json) -> web.Response:
        status = self.failures.pop(0) if self.failures else 200
        if status == 429:
            return _slow_down(0.05)
        if status not in (200, 504):
            return refuse(status, 0, "Refused")
        if not (body.get("content", "").strip() or body.get("attachments")):
            return refuse(400, 50006, "Cannot send an empty message")
        message = self._nonces.get(body.get("nonce", "")) if body.get("enforce_nonce") else None
        if not message:
            message = world.message(BOT, channel, "") | body
            if "message_reference" in body:
                message["message_reference"] = body["message_reference"] | {"channel_id": channel}
            self.history[channel].append(message)
            if "nonce" in body:
                self._nonces[body["nonce"]] = message
        return answer(message) if status == 200 else refuse(status, 0, "Gateway Timeout")


def _slow_down(seconds: float) -> web.Response:
    return answer({"message": "You are being rate limited.", "retry_after": seconds, "global": False}, 429)


def _malformed(body: Json) -> bool:
    files = body.get("attachments", [])
    if body.get("flags", 0) & VOICE_NOTE and (
        body.get("content") or len(files) != 1 or not {"waveform", "duration_secs"} <= set(files[0])
    ):
        return True
    return (
        len(body.get("content", "").encode("utf-16-le")) > 4000
        or len(body.get("nonce", "")) > 25
        or any(len(button["custom_id"]) > 100 for row in body.get("components", []) for button in row["components"])
    )
