"""A stand-in for Telegram's Bot API on loopback, written from its documentation."""

import asyncio
import json
import re
import time
from typing import Any

from aiohttp import web

from symbiote.testing.loopback import LoopbackServer
from symbiote.testing.telegram_html import ApiError, Json, units
from symbiote.testing.telegram_methods import BOT, GROUP, GUEST, OWNER, TelegramMethods, user


class TelegramServer(TelegramMethods, LoopbackServer):
    """Serves on a thread of its own inside a `with` block. The ids are in `telegram_methods`."""

    def __init__(self) -> None:
        super().__init__()
        self.token, self.url = f"{BOT}:scripted-bot-token", ""
        self.updates: list[Json] = []
        """Those that are not confirmed."""
        self.next_update = 1000
        self.calls: list[tuple[str, Json]] = []
        self.failures: dict[str, list[ApiError]] = {}
        """By method, the errors of its next calls."""
        self.down = False
        """While true, every send gets a gateway's error page."""
        self.stalled = False
        """While true, downloads wait."""
        self._poll = 0
        self._kinds: list[str] = []

    def settings(self, **more: object) -> Json:
        """The `channels.telegram` section."""
        return {"token": self.token, "owners": [OWNER], "guests": [GUEST], "groups": [GROUP], "apiUrl": self.url} | more

    def given(self, method: str) -> list[Json]:
        return [given for name, given in list(self.calls) if name == method]

    def push(self, **update: Any) -> None:
        self.next_update += 1
        self.updates.append({"update_id": self.next_update, **update})

    def say(
        self, sender: int, where: int, text: str = "", file: tuple[str, str, bytes] | None = None, **more: Any
    ) -> Json:
        """`file` is a name, a type and the content; audio/ogg makes a voice note. Mentions and commands are marked."""
        entities = [
            {"type": each.lastgroup, "offset": units(text[: each.start()]), "length": units(each[0])}
            for each in re.finditer(r"(?<!\S)(?:(?P<mention>@\w+)|(?P<bot_command>/\w+(?:@\w+)?))", text)
        ]
        content: Json = {"text": text, "entities": entities} if text else {}
        if file:
            name, mime, data = file
            key = f"file{len(self.blobs)}"
            self.blobs[key] = data, len(data)
            about = {"file_id": key, "file_size": len(data)}
            content = {"caption": text, "caption_entities": entities} if text else {}
            if mime == "audio/ogg":
                content["voice"] = about | {"mime_type": mime, "duration": 1}
            elif mime == "image/jpeg":
                content["photo"] = [{"file_id": "thumbnail", "width": 9, "height": 9}, about | {"width": 90}]
            else:
                content["document"] = about | {"mime_type": mime, "file_name": name}
        message = self.new_message(sender, where, **content | more)
        self.push(message=dict(message))
        return message

    def press(self, sender: int, post: Json, label: str) -> None:
        buttons = post["given"]["reply_markup"]["inline_keyboard"][0]
        data = next(each["callback_data"] for each in buttons if each["text"] == label)
        self.push(callback_query={"id": str(next(self._ids)), "from": user(sender), "message": post, "data": data})

    def _application(self) -> web.Application:
        app = web.Application(client_max_size=64 << 20)
        app.router.add_post("/bot{token}/{method}", self._serve)
        app.router.add_get("/file/bot{token}/documents/{key}", self._download)
        return app

    async def _serve(self, request: web.Request) -> web.Response:
        method, given = request.match_info["method"], await _parameters(request)
        if self.down and method.startswith(("send", "edit")):
            return web.Response(status=502, text="<html>Bad Gateway</html>")
        self.calls.append((method, given))
        try:
            if request.match_info["token"] != self.token:
                raise ApiError(401, "Unauthorized")
            if self.failures.get(method):
                raise self.failures[method].pop(0)
            if method == "getUpdates":
                return web.json_response({"ok": True, "result": await self._get_updates(given)})
            if method not in self.methods:
                raise ApiError(404, "Not Found")
            return web.json_response({"ok": True, "result": self.methods[method](given)})
        except ApiError as error:
            return web.json_response(error.body, status=error.code)

    async def _get_updates(self, given: Json) -> list[Json]:
        self._poll = poll = self._poll + 1
        self._kinds = given.get("allowed_updates", self._kinds)
        deadline = time.monotonic() + given.get("timeout", 0)
        while True:
            if self.webhook:
                raise ApiError(409, "Conflict: can't use getUpdates method while webhook is active")
            if poll != self._poll:
                raise ApiError(409, "Conflict: terminated by other getUpdates request")
            for update in list(self.updates):
                unwanted = self._kinds and not any(kind in update for kind in self._kinds)
                if update["update_id"] < given.get("offset", 0) or unwanted:
                    self.updates.remove(update)
            if self.updates or time.monotonic() >= deadline:
                return self.updates[: given.get("limit", 100)]
            await asyncio.sleep(0.02)

    async def _download(self, request: web.Request) -> web.Response:
        if request.match_info["token"] != self.token:
            raise web.HTTPNotFound
        while self.stalled:
            await asyncio.sleep(0.02)
        return web.Response(body=self.blobs[request.match_info["key"]][0])


async def _parameters(request: web.Request) -> Json:
    if request.content_type == "application/json":
        return dict(await request.json())
    given: Json = {}
    for name, value in (await request.post()).items():
        if isinstance(value, web.FileField):
            with value.file:
                given[name] = value.filename, value.content_type, value.file.read()
        else:
            given[name] = json.loads(value)
    return given
