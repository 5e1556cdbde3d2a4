"""Lets a tool act on a channel."""

import asyncio
from dataclasses import dataclass, replace

from symbiote.agent.agent import Agent
from symbiote.channels import http
from symbiote.channels.supervisor import Services, Supervised
from symbiote.core.channels import Action, Outgoing
from symbiote.core.errors import NotFound
from symbiote.core.events import ReplyQueued

SECONDS = 120


@dataclass
class ChannelMessenger:
    agent: Agent
    services: Services

    async def send(self, message: Outgoing) -> str:
        """One attempt, so that the model learns whether it went."""
        text = self.agent.shelf.redact(message.text)
        if message.chat.channel != http.NAME:
            async with asyncio.timeout(SECONDS):
                return await self._service(message.chat.channel).send(replace(message, text=text))
        session = self.agent.session(message.chat.id)
        if not session.state.first or message.files:
            raise NotFound("Over http, only text can be sent, and only to a session that exists.")
        session.record(ReplyQueued(text, message.chat))
        self.agent.wake(session)
        return str(session.journal.seq)

    async def act(self, channel: str, action: Action) -> str:
        async with asyncio.timeout(SECONDS):
            return await self._service(channel).service.act(
                replace(action, value=self.agent.shelf.redact(action.value))
            )

    def _service(self, name: str) -> Supervised:
        if name not in self.services:
            raise NotFound(f"The channel {name} is not enabled. Chat services: {', '.join(self.services) or 'none'}.")
        return self.services[name]
