"""Calls to the Bot API, with failures sorted into passing and lasting. Each address holds the token; no error does."""

import asyncio
import json
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, Self

import aiohttp

from symbiote.channels.telegram.settings import TOKEN, TOKEN_CURE
from symbiote.config.proxy import Proxies
from symbiote.core.channels import File, Undeliverable
from symbiote.core.errors import Invalid, SymbioteError
from symbiote.core.redact import Redactor

Json = dict[str, Any]

SECONDS, FILE_SECONDS = 45, 240
LONGEST_PAUSE = 30
"""A caller that waits out `retry_after` does so for this long. After that, its own caller tries again."""


class Refused(Undeliverable):
    def __init__(self, description: str, moved_to: int | None = None) -> None:
        super().__init__(f"Telegram refused: {description}.")
        self.moved_to = moved_to
        """The id of the supergroup that the chat has become."""


class NoSuchMethod(SymbioteError):
    """The server is old, or is not a Bot API server."""


class SecondPoller(SymbioteError):
    """Telegram ends a poll when another begins."""


class BotApi:
    """Open inside an `async with` block."""

    def __init__(self, url: str, token: str, proxies: Proxies) -> None:
        self._url, self._token, self._proxies = url.rstrip("/"), token, proxies
        self._redact = Redactor([token.partition(":")[2]])
        self._session: aiohttp.ClientSession | None = None
        self._paused: dict[object, float] = {}
        """Until when Telegram wants no call, by chat, or by method for a call that has none."""

    async def __aenter__(self) -> Self:
        if not TOKEN.fullmatch(self._token):
            problem = "That is not a bot token, which looks like 1234:ABC." if self._token else "There is no bot token."
            raise Invalid(f"{problem} {TOKEN_CURE}")
        self._session = aiohttp.ClientSession(connector=self._proxies.connector())
        return self

    async def __aexit__(self, *_: object) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()

    async def call(self, method: str, *, upload: tuple[str, File] | None = None, wait: bool = True, **body: Any) -> Any:
        """`upload` is a parameter's name and its file. Parameters that are None are left out."""
        body = {name: value for name, value in body.items() if value is not None}
        subject, deadline = body.get("chat_id", method), time.monotonic() + (LONGEST_PAUSE if wait else 0)
        while True:
            if (pause := self._paused.get(subject, 0) - time.monotonic()) > 0:
                if self._paused[subject] > deadline:
                    raise SymbioteError("Telegram asks for a pause, because too much was sent.")
                await asyncio.sleep(pause)
            answer = await self._post(method, body, upload)
            if answer["ok"]:
                return answer["result"]
            if answer.get("error_code") != 429:
                raise self._error(answer)
            self._paused[subject] = time.monotonic() + max(answer.get("parameters", {}).get("retry_after", 0), 1)

    async def download(self, file_id: str) -> bytes:
        path = (await self.call("getFile", file_id=file_id))["file_path"]
        async with self._request("GET", f"file/bot{self._token}/{path}", FILE_SECONDS) as response:
            if response.status != 200:
                raise SymbioteError(f"Telegram did not give the file ({response.status}).")
            return await response.read()

    async def _post(self, method: str, body: Json, upload: tuple[str, File] | None) -> Json:
        content = {"data": _form(body, *upload)} if upload else {"json": body}
        seconds = FILE_SECONDS if upload else SECONDS
        async with self._request("POST", f"bot{self._token}/{method}", seconds, **content) as response:
            try:
                answer = json.loads(await response.read())
            except ValueError:
                answer = None
        if isinstance(answer, dict) and "ok" in answer:
            return answer
        if response.status == 413:
            raise Refused("the file is too large")
        raise SymbioteError(f"Telegram is unavailable ({response.status}).")

    @asynccontextmanager
    async def _request(self, verb: str, path: str, seconds: int, **more: Any) -> AsyncIterator[aiohttp.ClientResponse]:
        if not self._session:
            raise SymbioteError("Telegram is not connected.")
        url, timeout = f"{self._url}/{path}", aiohttp.ClientTimeout(total=seconds, connect=15)
        try:
            async with self._session.request(verb, url, timeout=timeout, allow_redirects=False, **more) as response:
                yield response
        except (aiohttp.ClientError, OSError) as error:
            raise SymbioteError(f"Cannot reach Telegram: {self._redact(str(error)) or 'no answer in time'}.") from None

    def _error(self, answer: Json) -> SymbioteError:
        description = self._redact(str(answer.get("description", "")))[:200]
        match answer.get("error_code"):
            case 400 | 403 | 413:
                return Refused(description, answer.get("parameters", {}).get("migrate_to_chat_id"))
            case 401:
                return Invalid(f"Telegram refused the bot token. {TOKEN_CURE}")
            case 404:
                return NoSuchMethod("Telegram does not know that address. Check the token and apiUrl.")
            case 409 if "webhook" in description.lower():
                cure = "Run `symbiote init --telegram` to remove it, or give Symbiote a bot of its own."
                return SymbioteError(f"The bot has a webhook, so its messages go to another program. {cure}")
            case 409:
                cure = "Stop that program, or give each a bot of its own."
                return SecondPoller(f"Another program is polling with this bot's token (409 Conflict). {cure}")
        return SymbioteError(f"Telegram is unavailable ({answer.get('error_code')}).")


def _form(body: Json, field: str, file: File) -> aiohttp.FormData:
    # Quoted, a name with a space or an accent would arrive as percent signs.
    form = aiohttp.FormData({name: json.dumps(value) for name, value in body.items()}, quote_fields=False)
    form.add_field(field, file.data, filename=re.sub(r"[\x00-\x1f\x7f]", "_", file.name), content_type=file.mime)
    return form
