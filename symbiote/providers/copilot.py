"""GitHub Copilot: Chat Completions behind a token that has to be renewed. GitHub does not support this use."""

import asyncio
import time

from symbiote.core.messages import UserMessage
from symbiote.core.models import ModelRequest, ProviderError
from symbiote.providers.adapter import Endpoint
from symbiote.providers.compatible import PATH, Compatible
from symbiote.providers.copilot_auth import HEADERS, CopilotToken, exchange
from symbiote.providers.plain_client import PlainClient, Stream

RENEW_SECONDS_EARLY = 120


class Copilot(Compatible):
    """The endpoint is GitHub's API, which names the host to chat with."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._ticket: CopilotToken | None = None
        self._renewing = asyncio.Lock()

    async def post(self, client: PlainClient, request: ModelRequest, content: bytes) -> Stream:
        headers = HEADERS | {"X-Initiator": "user" if isinstance(request.messages[-1], UserMessage) else "agent"}
        if b'"type":"image_url"' in content:
            headers["Copilot-Vision-Request"] = "true"
        ticket = await self._current()
        try:
            return await client.post(ticket.url, PATH, content, ticket.token, headers)
        except ProviderError as error:
            if error.status != 401:
                raise
        ticket = await self._current(refused=ticket)  # It was withdrawn before its time.
        return await client.post(ticket.url, PATH, content, ticket.token, headers)

    async def _current(self, refused: CopilotToken | None = None) -> CopilotToken:
        async with self._renewing:
            ticket, endpoint = self._ticket, self.endpoint
            if not ticket or ticket is refused or ticket.expires_at - time.time() < RENEW_SECONDS_EARLY:
                ticket = self._ticket = await exchange(
                    endpoint.url, endpoint.key, endpoint.proxies, endpoint.connect_seconds
                )
                self.redact.add(ticket.token)
            return ticket
