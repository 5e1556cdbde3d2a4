"""What shows that a turn runs: a reaction, since an app cannot be seen typing, and a draft of a slow answer."""

import asyncio
import logging
import secrets
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace

from symbiote.channels.slack.api import Api, Refused
from symbiote.channels.slack.ledger import Ledger, Sign, removal
from symbiote.channels.slack.markup import UnlinkedRenderer, section
from symbiote.channels.slack.places import Place
from symbiote.channels.slack.posts import Posts
from symbiote.core.errors import SymbioteError
from symbiote.core.people import Chat

log = logging.getLogger(__name__)
EMOJI = "eyes"
EDIT_SECONDS = 3.0
"""Between edits, and before the first draft. Slack allows about 50 edits a minute in a workspace."""
SILENT_SECONDS = 20
"""A turn that has not been heard of for so long has ended."""


@dataclass
class Progress:
    sign: Sign
    heard: float = 0
    edit_due: float | None = None
    shown: str = ""


class Signs:
    def __init__(self, api: Api, ledger: Ledger, posts: Posts, latest: Mapping[str, str]) -> None:
        self._api, self._ledger, self._posts, self._latest = api, ledger, posts, latest
        self._turns: dict[str, Progress] = {}
        self._tidying = asyncio.Lock()

    async def show(self, chat: Chat, key: str, text: str | None) -> None:
        if text is None:
            self._turns.pop(key, None)
            await self.tidy()
            return
        first = key not in self._turns
        if first:
            self._turns[key] = Progress(Sign(secrets.token_hex(8), chat.id, self._latest.get(chat.id, "")))
        turn, place = self._turns[key], Place.parse(chat.id)
        turn.heard = time.monotonic()
        if first and turn.sign.reacted_to and await self._ledger.save(turn.sign):
            await self._api.call("reactions.add", channel=place.channel, timestamp=turn.sign.reacted_to, name=EMOJI)
        if text.strip():
            await self._draft(turn, place, text)

    async def _draft(self, turn: Progress, place: Place, text: str) -> None:
        if turn.edit_due is None:
            turn.edit_due = turn.heard + EDIT_SECONDS
        if turn.heard < turn.edit_due:
            return
        turn.edit_due = turn.heard + EDIT_SECONDS
        if (text := await asyncio.to_thread(UnlinkedRenderer().draft, text)) == turn.shown:
            return
        body = {"text": "…", "blocks": [section(text), section("…")]}
        if ts := await self._posts.find(place, turn.sign.key):
            await self._api.call("chat.update", channel=place.channel, ts=ts, **body)
        else:
            turn.sign = replace(turn.sign, drafted=True)
            if await self._ledger.save(turn.sign):
                await self._posts.post(place, turn.sign.key, body)
        turn.shown = text

    @asynccontextmanager
    async def replaced(self, key: str) -> AsyncIterator[None]:
        """Around the sending of an answer. That is a new post, since an edit of the draft would notify nobody."""
        yield
        self._turns.pop(key, None)
        await self.tidy()

    async def tidy(self) -> None:
        """Take away the signs of turns that have ended. In an outage they wait for the next call."""
        async with self._tidying:
            now = time.monotonic()
            for key in [key for key, turn in self._turns.items() if now - turn.heard > SILENT_SECONDS]:
                del self._turns[key]
            running = {turn.sign.key for turn in self._turns.values()}
            for sign in [row for key, row in self._ledger.rows(Sign).items() if key not in running]:
                try:
                    await self._remove(sign)
                except SymbioteError as error:
                    log.debug("A sign of work stays for now: %s", error)
                    return
                await self._ledger.save(removal(sign))

    async def _remove(self, sign: Sign) -> None:
        place = Place.parse(sign.chat)
        if sign.drafted and (ts := await self._posts.find(place, sign.key)):
            with suppress(Refused):
                await self._api.call("chat.delete", channel=place.channel, ts=ts)
        if sign.reacted_to:
            with suppress(Refused):
                await self._api.call("reactions.remove", channel=place.channel, timestamp=sign.reacted_to, name=EMOJI)
