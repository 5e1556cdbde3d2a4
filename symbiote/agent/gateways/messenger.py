"""Lets a tool act on a channel."""

import asyncio
import json
from contextlib import suppress
from dataclasses import dataclass, replace

from symbiote.agent.gateways.contacts import Contacts
from symbiote.agent.session.host import SessionHost
from symbiote.agent.session.session_ids import MAIN, latest_session_id, main_id
from symbiote.channels.ipc import IpcChannel
from symbiote.channels.rooms import Rooms
from symbiote.channels.supervisor import Services, Supervised
from symbiote.core.channels import Action, File, Outgoing, Recipient
from symbiote.core.errors import Invalid, NotFound, SymbioteError
from symbiote.core.events import FileAttached, Sent, SentFile, ToolStarted
from symbiote.core.inbound import Inbound, traits_of
from symbiote.core.people import IPC, OWNER, ROOM, Chat
from symbiote.core.rooms import to_room
from symbiote.core.tools import ToolContext

SECONDS = 120
MOST_FILES = 20


@dataclass
class ChannelMessenger:
    agent: SessionHost
    services: Services
    rooms: Rooms
    ipc: IpcChannel
    contacts: Contacts

    def recipient(self, context: ToolContext, channel: str, to: str) -> Recipient:
        return self.contacts.recipient(context, channel, to)

    async def send(self, message: Outgoing, untrusted: bool = False) -> str:
        """One attempt, so that the model learns whether it went."""
        text, chat = self.agent.sessions.redact(message.text), message.chat
        if not traits_of(chat).in_journal:
            async with asyncio.timeout(SECONDS):
                sent_id = await self._service(chat.channel).send(replace(message, text=text))
            self._note(self.contacts.private_chat(chat), Sent(text, untrusted, message.id))
            return sent_id
        if message.files:
            raise Invalid(f"Over {chat.channel}, only text can be sent. For a file to this chat, use send_file.")
        session_id = main_id(self.agent.sessions, OWNER) if chat.id == MAIN else chat.id
        if chat.channel == ROOM:
            name, _, thread = chat.id.removeprefix(f"{ROOM}:").partition(":")
            notice = to_room(self.rooms.get(name).key, thread, text, message.id)
        elif (first := self.agent.session(session_id).state.first) and not first.lineage:
            notice = Inbound(
                session_id=session_id, id=message.id, text=text, sender=first.sender, chat=first.chat, source="notice"
            )
        else:
            raise NotFound("Over http, text can be sent only to a session that exists and is not a sub-agent's.")
        await self.agent.accept(replace(notice, untrusted=untrusted))
        return message.id

    async def attach(self, session_id: str, call_id: str, file: File) -> None:
        session = self.agent.session(session_id)
        turn = session.state.turn
        assert turn
        heartbeat = turn.opener.traits.routine and not turn.opener.job
        if session.state.is_child or heartbeat or traits_of(turn.opener.chat).peer:
            raise Invalid("Only the text of this answer is passed on. Name the file's path in it instead.")
        if call_id in turn.files:
            return
        if len(turn.files) >= MOST_FILES:
            raise Invalid(f"An answer takes {MOST_FILES} files. Pack the rest in an archive, to send with the next.")
        blob = await self.agent.sessions.keep_file(file.data)
        if session.has_forgotten(call_id):
            await self.agent.sessions.sweep_pictures([blob])
        elif all((each.name, each.blob) != (file.name, blob) for each in turn.files.values()):
            session.record(FileAttached(SentFile(call_id, file.name, file.mime, len(file.data), blob)))

    async def ask_peer(self, session_id: str, message: Outgoing, untrusted: bool) -> str:
        """Each message of a turn to one peer is a further hop, or a model could get round the limit by repeating."""
        if message.files:
            raise Invalid(f"Over {IPC}, only text can be sent.")
        session, name = self.agent.session(session_id), message.chat.id
        turn = session.state.turn
        assert turn
        started = (each for each in session.journal.since(turn.began) if isinstance(each, ToolStarted))
        calls = (json.loads(each.arguments) for each in started if each.tool == "message")
        sent = sum((each.get("channel"), str(each.get("chatId"))) == (IPC, name) for each in calls)
        text, hops = self.agent.sessions.redact(message.text), turn.hops + max(sent, 1)
        return await self.ipc.ask(name, text, origin=session_id, message_id=message.id, hops=hops, untrusted=untrusted)

    async def act(self, channel: str, action: Action) -> str:
        async with asyncio.timeout(SECONDS):
            return await self._service(channel).service.act(
                replace(action, value=self.agent.sessions.redact(action.value))
            )

    def _note(self, chat: Chat, sent: Sent) -> None:
        """So that "tell me more" works in that chat, and a reply there does not say it again."""
        with suppress(SymbioteError):
            if sent.text and (session_id := latest_session_id(self.agent.sessions, chat)):
                self.agent.session(session_id).record(sent)

    def _service(self, name: str) -> Supervised:
        if name not in self.services:
            raise NotFound(f"The channel {name} is not enabled. Chat services: {', '.join(self.services) or 'none'}.")
        return self.services[name]
