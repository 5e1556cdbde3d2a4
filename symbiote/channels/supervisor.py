"""Keeps a chat service running, so that its failures stay its own."""

import asyncio
import logging
import time
from dataclasses import replace

from symbiote.core.backoff import Backoff
from symbiote.core.channels import ChannelStatus, ChatService, Inbox, Outgoing, Undeliverable, Voice
from symbiote.core.errors import SymbioteError
from symbiote.core.under_way import UnderWay

log = logging.getLogger(__name__)

FIRST_PAUSE, LONGEST_PAUSE = 1.0, 300.0
SEND_SECONDS = 300
LONGEST_SPEECH = 3000


class Supervised:
    def __init__(self, name: str, service: ChatService, voice: Voice | None) -> None:
        """With a `voice`, a voice note is answered with one."""
        self.name, self.service = name, service
        self.voice = voice
        self.under_way = UnderWay()
        self._problem = ""
        self._prepared: Outgoing | None = None

    async def run(self, inbox: Inbox) -> None:
        backoff = Backoff(FIRST_PAUSE, LONGEST_PAUSE, jitter=0.2)
        while True:
            began, last, self._problem = time.monotonic(), self._problem, ""
            try:
                await self.service.run(inbox)
                self._problem = "The connection ended."
            except (Exception, SystemExit) as error:
                self._problem = str(error) if isinstance(error, SymbioteError) else repr(error)
                if self._problem != last:
                    log.warning(
                        "%s is down: %s", self.name, self._problem, exc_info=not isinstance(error, SymbioteError)
                    )
            if time.monotonic() - began > 60:
                backoff.reset()
            await asyncio.sleep(backoff.next())

    def status(self) -> ChannelStatus:
        return ChannelStatus("down", self._problem) if self._problem else self.service.status()

    async def send(self, message: Outgoing) -> str:
        with self.under_way.one():
            return await self._send(message)

    async def _send(self, message: Outgoing) -> str:
        if message.spoken and not (self._prepared and self._prepared.id == message.id):
            self._prepared = await self._speak(message)  # kept, so that an outage does not cost a synthesis per retry
        async with asyncio.timeout(SEND_SECONDS):
            if message.spoken and self._prepared and self._prepared.files:
                try:
                    return await self.service.send(self._prepared)
                except Undeliverable as error:
                    log.warning("%s refused a voice note, so the text is sent: %s", self.name, error)
            return await self.service.send(message)

    async def _speak(self, message: Outgoing) -> Outgoing:
        if not self.voice or message.approval or len(message.text) > LONGEST_SPEECH:
            return message
        try:
            note = await self.voice.speak(message.text)
        except SymbioteError as error:
            log.warning("Speech failed, so the text is sent: %s", error)
            return message
        return replace(message, files=(note,), text=message.text if note.incomplete else "")


class Services(dict[str, Supervised]):
    """The enabled chat services, by name."""
