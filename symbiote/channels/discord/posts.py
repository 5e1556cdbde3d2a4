"""What the bot writes: replies in parts, files, and the draft that a reply replaces."""

import asyncio
import base64
import hashlib
import json
import logging
import secrets
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from discord.http import Route

from symbiote.channels.discord.interactions import buttons
from symbiote.channels.discord.ledger import Draft, Ledger
from symbiote.channels.discord.markup import DiscordRenderer
from symbiote.channels.discord.rest import MESSAGE, MESSAGES, Rest
from symbiote.channels.discord.settings import is_id
from symbiote.core.channels import File, Outgoing, Undeliverable
from symbiote.core.errors import SymbioteError
from symbiote.core.people import Chat

log = logging.getLogger(__name__)
Body = dict[str, Any]

NO_PREVIEWS, VOICE_NOTE = 1 << 2, 1 << 13
# Discord fetches a link to preview it, which would let a fooled model leak data in the address.
QUIET: Body = {"allowed_mentions": {"parse": [], "replied_user": False}, "flags": NO_PREVIEWS}
FLAT_WAVEFORM = base64.b64encode(bytes([96] * 64)).decode()
TYPING_SECONDS = 8
EDIT_SECONDS = 1.5
"""Between edits, and before the first draft. Discord allows about five writes to a channel in five seconds."""
REMEMBERED = 200


@dataclass
class Progress:
    typing_due: float = 0
    edit_due: float | None = None
    shown: str = ""


class Posts:
    def __init__(self, rest: Rest, ledger: Ledger) -> None:
        self._rest, self._ledger, self._marks = rest, ledger, ledger.marks
        self._writing: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._turns: dict[str, Progress] = {}
        self._tidying = asyncio.Lock()

    async def send(self, message: Outgoing) -> str:
        async with self._writing[message.chat.id]:
            self._turns.pop(message.draft, None)
            try:
                first = await self._send_parts(message)
            except Undeliverable:
                await self._ledger.abandon(message.draft)
                raise
            await self._ledger.abandon(message.draft)
        await self.tidy()
        return first

    async def _send_parts(self, message: Outgoing) -> str:
        channel = await self._rest.channel(message.chat.id)
        texts = await asyncio.to_thread(DiscordRenderer().parts, message.text)
        parts: list[tuple[Body, File | None]] = [({"content": text}, None) for text in texts]
        if parts and message.approval:
            parts[-1][0]["components"] = buttons(message)
        parts += [({}, file) for file in message.files]
        if not parts:
            raise Undeliverable("Discord takes no empty message.")
        if is_id(message.reply_to):
            parts[0][0]["message_reference"] = {"message_id": message.reply_to, "fail_if_not_exists": False}
        sent, ids = self._marks.sent, []
        for index, (body, file) in enumerate(parts):
            nonce = hashlib.sha256(f"{channel} {message.id} {index} {bool(file)}".encode()).hexdigest()[:25]
            if nonce not in sent:
                posted = "" if file else await self._replace_draft(message.draft, body)
                sent[nonce] = posted or await self._post(channel, body | {"nonce": nonce}, file)
                for old in list(sent)[:-REMEMBERED]:
                    del sent[old]
                await self._ledger.save()
            ids.append(sent[nonce])
        return ids[0]

    async def _replace_draft(self, key: str, body: Body) -> str:
        draft = self._marks.drafts.get(key)
        if not (draft and draft.message):
            return ""
        try:
            await self.edit(draft.channel, draft.message, body)
        except Undeliverable:  # somebody deleted it
            return ""
        self._marks.drafts.pop(key, None)
        return draft.message

    async def edit(self, channel: str, message: str, body: Body) -> None:
        changes = {name: body[name] for name in ("content", "components") if name in body}
        await self._rest.call(Route("PATCH", MESSAGE, channel_id=channel, message_id=message), json=QUIET | changes)

    async def _post(self, channel: str, body: Body, file: File | None = None) -> str:
        route, body = Route("POST", MESSAGES, channel_id=channel), QUIET | body | {"enforce_nonce": True}
        if not file:
            return str((await self._rest.call(route, json=body))["id"])
        attachment = {"id": 0, "filename": file.name}
        if file.voice:
            note = attachment | {"duration_secs": file.seconds or 1, "waveform": FLAT_WAVEFORM}
            with suppress(Undeliverable):  # a server may forbid voice notes and allow files
                return await self._upload(route, body | {"flags": VOICE_NOTE, "attachments": [note]}, file)
        return await self._upload(route, body | {"attachments": [attachment]}, file)

    async def _upload(self, route: Route, body: Body, file: File) -> str:
        form = [
            {"name": "payload_json", "value": json.dumps(body)},
            {"name": "files[0]", "value": file.data, "filename": file.name, "content_type": file.mime},
        ]
        return str((await self._rest.call(route, form=form))["id"])

    async def working(self, chat: Chat, key: str, text: str | None) -> None:
        if text is None:
            async with self._writing[chat.id]:
                self._turns.pop(key, None)
                await self._ledger.abandon(key)
            await self.tidy()
        elif not self._writing[chat.id].locked():
            async with self._writing[chat.id]:
                try:
                    await self._show(await self._rest.channel(chat.id), key, text)
                except SymbioteError as error:
                    log.debug("No draft was shown: %s", error)

    async def _show(self, channel: str, key: str, text: str) -> None:
        turn, now = self._turns.setdefault(key, Progress()), time.monotonic()
        if now >= turn.typing_due:
            turn.typing_due = now + TYPING_SECONDS
            await self._rest.typing(channel)
        if text.strip() and turn.edit_due is None:
            turn.edit_due = now + EDIT_SECONDS
        if turn.edit_due is None or now < turn.edit_due:
            return
        content = await asyncio.to_thread(DiscordRenderer().draft, text)
        if content == (turn.shown or "…"):
            return
        turn.edit_due = now + EDIT_SECONDS
        draft = self._marks.drafts.setdefault(key, Draft(channel=channel, nonce=secrets.token_hex(12)))
        if draft.message:
            await self.edit(channel, draft.message, {"content": content})
        else:
            await self._ledger.save()
            draft.message = await self._post(channel, {"content": content, "nonce": draft.nonce})
            await self._ledger.save()
        turn.shown = content

    async def tidy(self) -> None:
        """Delete the drafts that no answer will replace. In an outage they wait for the next call."""
        async with self._tidying:
            for draft in list(self._marks.orphans):
                try:
                    # Posting the nonce again is the one way to learn the id of an unconfirmed draft.
                    message = draft.message or await self._post(draft.channel, {"content": "…", "nonce": draft.nonce})
                    await self._rest.call(Route("DELETE", MESSAGE, channel_id=draft.channel, message_id=message))
                except Undeliverable as error:
                    log.debug("A draft is gone or out of reach: %s", error)
                except SymbioteError:
                    return
                self._marks.orphans.remove(draft)
                await self._ledger.save()
