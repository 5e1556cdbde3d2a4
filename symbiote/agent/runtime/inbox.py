"""Turns what a chat service delivers into inbound messages: who is it, is it for us, and what did they attach."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, field, replace
from weakref import WeakValueDictionary

from symbiote.agent.gateways.contacts import Contacts
from symbiote.agent.runtime.agent import Agent
from symbiote.agent.runtime.attachments import Attachments
from symbiote.agent.session.session_ids import chat_session_id
from symbiote.core.channels import FORWARDED, ChatService, Incoming, Outgoing
from symbiote.core.errors import Busy, Stopping, StorageError, SymbioteError
from symbiote.core.inbound import Inbound, new_id
from symbiote.core.people import Credential
from symbiote.core.text import shorten
from symbiote.security.people import People
from symbiote.security.rates import RateLimit
from symbiote.storage.postgres.errors import Away, Deposed

log = logging.getLogger(__name__)

AWAY = "My database is away, so I cannot take your message yet. I will take it up once the database is back."


@dataclass
class ChannelInbox:
    service: ChatService
    agent: Agent
    people: People
    attachments: Attachments
    contacts: Contacts
    _order: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)
    _notices: RateLimit = field(default_factory=lambda: RateLimit(1))

    async def __call__(self, message: Incoming) -> bool:
        chat, roster = message.chat, self.service.roster
        group = next((each for each in (chat.id, message.group_id) if chat.shared and each in roster.groups), "")
        if chat.shared and not group:
            return False
        guests = [*roster.guests, *message.user_ids] if chat.shared else roster.guests
        sender = self.people.identify(chat.channel, message.user_ids, message.name, owners=roster.owners, guests=guests)
        if not sender:
            if not message.reaction:
                self.people.asked(chat.channel, message.user_ids[0], message.name)
            return False
        inbound = Inbound(
            session_id=chat_session_id(self.agent.sessions, chat, chat.audience(sender)),
            id=message.id,
            text=message.text.strip(),
            quoted=message.quoted if message.text == FORWARDED else shorten(message.quoted, 1000),
            sender=replace(sender, credential=Credential(chat.channel, message.user_ids, group)),
            chat=chat,
            source="person" if message.addressed and not message.reaction else "overheard",
            bursty=True,
        )
        # A slow download must not let the next message of the chat overtake it.
        async with self._order.setdefault(chat.id, asyncio.Lock()):
            try:
                await self._accept_once_stored(inbound, message, group)
            except Deposed as error:  # It stays with the chat service, for the daemon that has taken over.
                raise Stopping(str(error)) from None
            except (Busy, StorageError) as error:
                log.warning("A message in %s was refused: %s", inbound.session_id, error)
                await self._tell(inbound, str(error))
        return True

    async def _accept_once_stored(self, inbound: Inbound, message: Incoming, group: str) -> None:
        """Returning confirms the message to its service, so an outage of the database is waited out."""
        while True:
            try:
                self.contacts.learn(message, group)
                return await self._accept(inbound, message)
            except Away:
                await self._tell(inbound, AWAY)
                with suppress(Away):
                    await self.agent.sessions.journal(inbound.session_id).sync()

    async def _accept(self, inbound: Inbound, message: Incoming) -> None:
        session = await self.agent.load(inbound.session_id)
        if inbound.id in session.state.outcomes:
            await session.journal.sync()
            return
        answer = message.unreadable if inbound.by_person else ""
        if not inbound.by_person:
            sent = [f"(sent {shorten(each.mime, 40)})" for each in message.attachments]
            inbound = replace(inbound, text=" ".join([inbound.text, *sent]).strip())
        elif message.attachments:
            try:
                inbound = await self.attachments.take(inbound, message.attachments)
            except StorageError:
                raise
            except SymbioteError as error:
                answer = str(error)
        if inbound.text or inbound.by_person:
            await self.agent.accept(replace(inbound, text=inbound.text or "(no text)"), answer)

    async def _tell(self, inbound: Inbound, text: str) -> None:
        """The message is not journaled, so neither is this; a flood gets it once a minute."""
        if inbound.by_person and self._notices.take(inbound.chat.id):
            with suppress(Exception):
                async with asyncio.timeout(10):
                    await self.service.send(Outgoing(id=new_id(), chat=inbound.chat, text=text))
