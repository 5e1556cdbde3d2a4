"""Requests through discord.py's rate limiter, with failures sorted into passing and lasting."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import aiohttp
import discord
from discord.http import Route

from symbiote.channels.discord.settings import TOKEN_CURE, is_id
from symbiote.core.channels import Undeliverable
from symbiote.core.errors import SymbioteError

SECONDS = 90
MESSAGES = "/channels/{channel_id}/messages"
MESSAGE = MESSAGES + "/{message_id}"


def fail_fast() -> aiohttp.TraceConfig:
    """discord.py would sleep through five tries of a server error. Retrying is the outbox's job."""

    async def ended(_session: aiohttp.ClientSession, _context: object, event: aiohttp.TraceRequestEndParams) -> None:
        if event.response.status >= 500:
            event.response.raise_for_status()

    trace = aiohttp.TraceConfig()
    trace.on_request_end.append(ended)
    return trace


class Rest:
    def __init__(self, client: discord.Client, people: list[str]) -> None:
        self._client, self._people = client, people
        self._channels: dict[str, str] = {}

    @asynccontextmanager
    async def guarded(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(SECONDS):
                try:
                    yield
                except asyncio.CancelledError:
                    # Cancelled during a global rate limit, discord.py would hold every later request for ever.
                    if self._client.http._global_over:
                        self._client.http._global_over.set()
                    raise
        except discord.HTTPException as error:
            if error.status == 401:
                raise SymbioteError(f"Discord refused the bot token. {TOKEN_CURE}") from None
            kind = Undeliverable if error.status in (400, 403, 404, 413) else SymbioteError
            raise kind(f"Discord refused: {error.text[:200]} ({error.status}).") from None
        except discord.RateLimited as error:
            raise SymbioteError(f"Discord asks for a pause of {error.retry_after:.0f} s.") from None
        except aiohttp.ClientResponseError as error:
            raise SymbioteError(f"Discord is unavailable ({error.status}).") from None
        except (aiohttp.ClientError, OSError) as error:
            raise SymbioteError(f"Cannot reach Discord: {str(error) or 'no answer in time'}.") from None

    async def call(self, route: Route, **options: Any) -> Any:
        async with self.guarded():
            return await self._client.http.request(route, **options)

    async def channel(self, chat_id: str) -> str:
        """The channel for a chat id, which may be a user's id."""
        if not is_id(chat_id):
            raise Undeliverable(f'"{chat_id}" is not the id of a Discord channel or user.')
        if chat_id not in self._channels:
            self._channels[chat_id] = chat_id if await self._is_channel(chat_id) else await self._open(chat_id)
        return self._channels[chat_id]

    async def _is_channel(self, chat_id: str) -> bool:
        if chat_id in self._people:
            return False
        if not self._client.get_channel(int(chat_id)):
            async with self.guarded():
                try:
                    await self._client.http.get_channel(chat_id)
                except discord.NotFound:
                    return False
        return True

    async def _open(self, user: str) -> str:
        return str((await self.call(Route("POST", "/users/@me/channels"), json={"recipient_id": user}))["id"])

    async def typing(self, channel: str) -> None:
        await self.call(Route("POST", "/channels/{channel_id}/typing", channel_id=channel))
