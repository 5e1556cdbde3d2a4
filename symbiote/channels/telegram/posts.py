"""What the bot writes: replies in parts, and files."""

from contextlib import suppress
from typing import Any

from symbiote.channels.buttons import choices
from symbiote.channels.sent import SentParts
from symbiote.channels.telegram.api import BotApi, Json, Refused
from symbiote.channels.telegram.chats import Chats, message_number
from symbiote.channels.telegram.markup import plain, render
from symbiote.core.channels import File, Outgoing, Undeliverable

LARGEST_UPLOAD, LARGEST_PHOTO = 50 * 2**20, 10 * 2**20
LONGEST_PAYLOAD = 64
# Telegram fetches a link to preview it, which would let a fooled model leak data in the address.
NO_PREVIEW = {"is_disabled": True}
MARKUP_FAULTS = ("entit", "url", "too long")
"""Words of the refusals that the same text without markup may avoid."""


class Posts:
    def __init__(self, api: BotApi, chats: Chats, sent: SentParts) -> None:
        self._api, self._chats, self._sent = api, chats, sent

    async def send(self, message: Outgoing) -> str:
        texts = await render(message.text)
        parts: list[str | File] = [*texts, *message.files]
        if not parts:
            raise Undeliverable("Telegram takes no empty message.")
        ids = []
        for index, part in enumerate(parts):
            more: Json = {}
            if index == 0 and (number := message_number(message.reply_to)):
                more["reply_parameters"] = {"message_id": number, "allow_sending_without_reply": True}
            if index == len(texts) - 1 and message.approval:
                more["reply_markup"] = _keyboard(message)
            # A voice note and the text that stands in for it have one id.
            name = f"{message.chat.id} {'text' if isinstance(part, str) else 'file'} {index}"
            if not (sent_id := self._sent.get(message.id, name)):
                sent_id = str((await self._post(message.chat.id, part, more))["message_id"])
                await self._sent.add(message.id, name, sent_id)
            ids.append(sent_id)
        return ids[0]

    async def write(self, method: str, html: str, **more: Any) -> Any:
        more["link_preview_options"] = NO_PREVIEW
        try:
            return await self._api.call(method, text=html, parse_mode="HTML", **more)
        except Refused as error:
            if not any(word in str(error).lower() for word in MARKUP_FAULTS):
                raise
        return await self._api.call(method, text=plain(html), **more)

    async def _post(self, chat_id: str, part: str | File, more: Json) -> Any:
        address = self._chats.address(chat_id)
        try:
            if isinstance(part, str):
                return await self.write("sendMessage", part, **address, **more)
            return await self._upload(part, address | more)
        except Refused as error:
            if error.moved_to:
                self._chats.move(address["chat_id"], error.moved_to)
            if self._chats.address(chat_id) == address:
                raise
        return await self._post(chat_id, part, more)

    async def _upload(self, file: File, more: Json) -> Any:
        if len(file.data) > LARGEST_UPLOAD:
            raise Undeliverable("Telegram lets a bot send files of up to 50 MB.")
        if file.voice:
            return await self._api.call("sendVoice", upload=("voice", file), duration=round(file.seconds), **more)
        if file.mime in ("image/jpeg", "image/png") and len(file.data) <= LARGEST_PHOTO:
            with suppress(Refused):  # A very long or wide picture goes only as a document.
                return await self._api.call("sendPhoto", upload=("photo", file), **more)
        return await self._api.call("sendDocument", upload=("document", file), **more)


def _keyboard(question: Outgoing) -> Json | None:
    offered = choices(question)
    if any(len(each.command.encode()) > LONGEST_PAYLOAD for each in offered):
        return None
    return {"inline_keyboard": [[{"text": each.label, "callback_data": each.command} for each in offered]]}
