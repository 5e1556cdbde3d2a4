"""What a chat sees during a turn. Telegram removes both the typing sign and a draft by itself."""

import time
import zlib
from contextlib import suppress
from dataclasses import dataclass

from symbiote.channels.telegram.api import BotApi, Json, NoSuchMethod, Refused
from symbiote.channels.telegram.chats import Chats
from symbiote.channels.telegram.markup import render_draft
from symbiote.core.errors import SymbioteError
from symbiote.core.people import Chat

TYPING_SECONDS, DRAFT_SECONDS = 4, 20
"""They last 5 and 30 seconds."""


@dataclass
class Progress:
    typing_due: float = 0
    draft_due: float = 0
    shown: str = ""
    refused: bool = False


class Drafts:
    def __init__(self, api: BotApi, chats: Chats) -> None:
        self._api, self._chats = api, chats
        self._turns: dict[str, Progress] = {}
        self._supported = True

    def end(self, key: str) -> None:
        self._turns.pop(key, None)

    async def show(self, chat: Chat, key: str, text: str) -> None:
        turn, now, address = self._turns.setdefault(key, Progress()), time.monotonic(), self._chats.address(chat.id)
        if now >= turn.typing_due:
            turn.typing_due = now + TYPING_SECONDS
            with suppress(SymbioteError):
                await self._api.call("sendChatAction", wait=False, action="typing", **address)
        if chat.shared or turn.refused or not self._supported or (text == turn.shown and now < turn.draft_due):
            return
        turn.shown, turn.draft_due = text, now + DRAFT_SECONDS
        if not (text.strip() and (html := await render_draft(text))):
            return
        draft: Json = {"draft_id": zlib.crc32(key.encode()) // 2 or 1, "text": html, "parse_mode": "HTML"}
        try:
            await self._api.call("sendMessageDraft", wait=False, **draft, **address)
        except NoSuchMethod:
            self._supported = False
        except Refused:
            turn.refused = True
