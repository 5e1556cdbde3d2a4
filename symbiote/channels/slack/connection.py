"""One Socket Mode connection."""

import asyncio
from collections.abc import Awaitable, Callable

from aiohttp import ClientSession
from slack_sdk.socket_mode.aiohttp import SocketModeClient

from symbiote.channels.slack.api import SECONDS, Api
from symbiote.channels.slack.places import Json
from symbiote.core.errors import SymbioteError


class Connection(SocketModeClient):
    """The SDK would reconnect in silence, hiding both a revoked token and the gap in which events are lost."""

    aiohttp_client_session: ClientSession

    def __init__(self, api: Api, receive: Callable[["Connection", Json], Awaitable[None]]) -> None:
        super().__init__(api.app_token, web_client=api.client)
        self.proxy = None  # The connector chooses.
        self._api, self._receive = api, receive
        self._ended = asyncio.Event()
        self.message_listeners.append(self._listen)

    async def serve(self) -> None:
        """Returns when Slack has ended the connection or no longer answers."""
        try:
            await self.aiohttp_client_session.close()
            self.aiohttp_client_session = self._api.borrowed_session()
            self.wss_uri = await self._api.socket_url()
            async with asyncio.timeout(SECONDS):
                await self.connect()  # type: ignore[no-untyped-call]
            await self._ended.wait()
        except TimeoutError:
            raise SymbioteError("Cannot reach Slack: its WebSocket does not answer.") from None
        finally:
            await self.close()  # type: ignore[no-untyped-call]

    async def connect_to_new_endpoint(self, force: bool = False) -> None:
        self._ended.set()

    async def _listen(self, _client: object, envelope: Json, _raw: str | None) -> None:
        await self._receive(self, envelope)
