"""Replies, files and actions, as neonize's calls."""

import asyncio
import io
import re
import time
from contextlib import suppress

from neonize.aioze.client import NewAClient
from neonize.proto.Neonize_pb2 import JID
from neonize.proto.waE2E.WAWebProtobufsE2E_pb2 import Message
from neonize.utils.enum import ChatPresence, ChatPresenceMedia, MediaType, Presence, ReceiptType
from neonize.utils.jid import Jid2String, build_jid
from PIL import Image

from symbiote.channels.whatsapp import ids
from symbiote.channels.whatsapp.account import Account, Seen, written
from symbiote.channels.whatsapp.markup import WhatsAppRenderer
from symbiote.core.channels import Action, File, Outgoing, Undeliverable

KINDS = {
    "image/jpeg": ("image", MediaType.MediaImage),
    "image/png": ("image", MediaType.MediaImage),
    "image/webp": ("sticker", MediaType.MediaImage),
    "video/mp4": ("video", MediaType.MediaVideo),
    "audio/ogg": ("audio", MediaType.MediaAudio),
    "audio/mpeg": ("audio", MediaType.MediaAudio),
    "audio/mp4": ("audio", MediaType.MediaAudio),
}
"""What phones show or play in the chat. All else goes as a document."""


class Sender:
    def __init__(self, client: NewAClient, account: Account) -> None:
        self._client, self._account = client, account
        self._locks: dict[str, asyncio.Lock] = {}

    async def send(self, reply: Outgoing) -> str:
        """A retry skips the parts that went through."""
        account, chat = self._account, build_jid(*ids.address(reply.chat.id))
        texts = await asyncio.to_thread(WhatsAppRenderer().parts, reply.text)
        if account.is_owners and not texts:  # A voice note or a sticker has no place for the label.
            texts = ["🎤" if file.voice else file.name for file in reply.files[:1]]
        parts: list[str | File] = [*texts, *reply.files]
        # The text that replaces a refused voice note has its id, and must not count as sent with the note's label.
        first, name = "", reply.id if reply.text else f"{reply.id}-file"
        async with self._locks.setdefault(written(chat), asyncio.Lock()):
            for number, part in enumerate(parts):
                key = f"{written(chat)}/{name}/{number}"
                if key not in account.sent:
                    quote = "" if number else reply.reply_to
                    message = self._text(part, quote) if isinstance(part, str) else await self._file(part)
                    account.note_sent(key, (await self._client.send_message(chat, message)).ID)
                    account.uploads -= {getattr(each, "fileEncSHA256", b"") for _, each in message.ListFields()}
                first = first or account.sent[key]
        return first

    async def act(self, action: Action) -> str:
        client, own = self._client, self._account.is_owners
        if action.kind == "voice_members":
            raise Undeliverable("WhatsApp has no voice channels.")
        if action.kind == "presence":
            online = action.value == "online"
            await client.send_presence(Presence.AVAILABLE if online else Presence.UNAVAILABLE)
            return f"Shown as {'online' if online else 'offline'}."
        chat = build_jid(*ids.address(action.chat_id))
        if action.kind == "typing":
            if own and written(chat) not in self._account.ids:
                raise Undeliverable("On the owner's own number, it would seem that the owner is typing.")
            state = ChatPresence.CHAT_PRESENCE_PAUSED if action.value == "off" else ChatPresence.CHAT_PRESENCE_COMPOSING
            await client.send_chat_presence(chat, state, ChatPresenceMedia.CHAT_PRESENCE_MEDIA_TEXT)
            return "Typing is shown."
        if action.kind in ("edit", "delete"):
            return await self._change(chat, action)
        message_id, seen = self._find(chat, action.message_id)
        if action.kind == "mark_read":
            if own:
                raise Undeliverable("On the owner's own number, only the owner marks messages as read.")
            await client.mark_read(message_id, chat=seen.chat, sender=seen.sender, receipt=ReceiptType.READ)
            return "Marked as read."
        key = {"remoteJID": Jid2String(seen.chat), "fromMe": seen.from_account, "ID": message_id}
        if chat.Server == ids.GROUPS and not seen.from_account:
            key["participant"] = Jid2String(seen.sender)
        reaction = {"key": key, "text": action.value, "senderTimestampMS": int(time.time() * 1000)}
        await client.send_message(seen.chat, Message(reactionMessage=reaction))
        return "Reacted."

    async def _change(self, chat: JID, action: Action) -> str:
        here = [each for key, each in self._account.sent.items() if key.startswith(f"{written(chat)}/")]
        message_id = action.message_id or (here[-1] if here else "")
        if message_id not in here:
            raise Undeliverable("Only the agent's own recent messages in that chat can be edited or deleted.")
        if action.kind == "edit":
            parts = await asyncio.to_thread(WhatsAppRenderer().parts, action.value)
            if len(parts) != 1:
                raise Undeliverable(f"An edited message holds 1 to {WhatsAppRenderer.limit} characters.")
            await self._client.edit_message(chat, message_id, self._text(parts[0]))
            return "Edited. WhatsApp ignores an edit that comes more than 15 minutes after the message."
        await self._client.revoke_message(chat, self._account.device.JID, message_id)
        return "Deleted."

    def _find(self, chat: JID, message_id: str) -> tuple[str, Seen]:
        """Without an id, the chat's newest message."""
        here = {key: seen for key, seen in self._account.seen.items() if seen.chat_id == written(chat)}
        message_id = message_id or next(reversed(here), "")
        if message_id in here:
            return message_id, here[message_id]
        ours = message_id in self._account.sent.values()
        if not message_id or (chat.Server == ids.GROUPS and not ours):
            raise Undeliverable("That message is not among those heard in this chat since the last start.")
        return message_id, Seen(written(chat), chat, chat, "", ours or written(chat) in self._account.ids)

    def _text(self, text: str, quote: str = "") -> Message:
        """Built by hand: given a string, neonize looks up the groups that it names."""
        if self._account.is_owners:
            text = self._account.label + ("\n" if "\n" in text else " ") + text
        about: dict[str, object] = {}
        if numbers := re.findall(r"(?<!\S)@([0-9]{7,15})\b", text):
            about["mentionedJID"] = [f"{number}@{ids.PHONES}" for number in numbers]
        if seen := self._account.seen.get(quote):
            original = Message(conversation=seen.text)
            about |= {"stanzaID": quote, "participant": Jid2String(seen.sender), "quotedMessage": original}
        if about:
            return Message(extendedTextMessage={"text": text, "contextInfo": about})
        return Message(conversation=text)

    async def _file(self, file: File) -> Message:
        """Built by hand: neonize's builders need ffmpeg."""
        if not file.data:
            raise Undeliverable(f"{file.name} is empty, and WhatsApp takes no empty file.")
        mime = file.mime.partition(";")[0]
        kind, media_type = KINDS.get(mime, ("document", MediaType.MediaDocument))
        fields: dict[str, object] = {"mimetype": "audio/ogg; codecs=opus" if file.voice else mime}
        if media_type is MediaType.MediaImage:
            size = (0, 0)
            with suppress(OSError, Image.DecompressionBombError):
                size = Image.open(io.BytesIO(file.data)).size
            if not all(size) or (kind == "sticker" and max(size) > 512):
                kind, media_type = "document", MediaType.MediaDocument
            else:
                fields |= {"width": size[0], "height": size[1]}
        if kind == "audio":
            fields |= {"PTT": file.voice, "seconds": round(file.seconds)}
        elif kind == "document":
            fields |= {"fileName": file.name, "title": file.name}
        upload = await self._client.upload(file.data, media_type)
        self._account.uploads.add(upload.FileEncSHA256)
        fields |= {
            "URL": upload.url,
            "directPath": upload.DirectPath,
            "mediaKey": upload.MediaKey,
            "fileEncSHA256": upload.FileEncSHA256,
            "fileSHA256": upload.FileSHA256,
            "fileLength": upload.FileLength,
        }
        return Message(**{f"{kind}Message": fields})
