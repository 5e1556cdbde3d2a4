"""Hands each conversation's messages over in order, the missed ones first. Slack replays none of those."""

import asyncio
import logging
from collections import defaultdict
from contextlib import suppress

from symbiote.channels.slack.api import Api, Refused
from symbiote.channels.slack.incoming import Translator, is_from_person
from symbiote.channels.slack.ledger import Ledger, Listed, Position, Thread, Waiting, removal, timestamp
from symbiote.channels.slack.places import Json, Place
from symbiote.channels.slack.settings import SlackSettings
from symbiote.core.channels import Inbox
from symbiote.core.errors import SymbioteError
from symbiote.storage.interface import Row

log = logging.getLogger(__name__)
THREADS = 50
"""How many are followed even when their first message is far back."""


class Reader:
    def __init__(self, api: Api, settings: SlackSettings, ledger: Ledger, translator: Translator, inbox: Inbox) -> None:
        self._api, self._ledger, self._translator, self._inbox = api, ledger, translator, inbox
        self._people, self._groups = [*settings.owners, *settings.guests], settings.groups
        self._order: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._current: set[str] = set()
        """Conversations with no gap behind them. Only their positions may move."""
        self._unknown: set[str] = set()
        self.latest: dict[str, str] = {}
        """For each chat, the last message that asked for an answer."""

    async def begin(self) -> None:
        rows, listed = self._ledger.rows(Listed), {*self._people, *self._groups}
        gone = [removal(row) for key, row in rows.items() if key not in listed]
        await self._ledger.save(*gone, *(Listed(key, timestamp()) for key in listed if key not in rows))

    def new_connection(self) -> None:
        self._current = set()

    async def live(self, place: Place, message: Json) -> None:
        current = self._current
        async with self._order[place.channel]:
            try:
                await self._catch_up(place.channel, place.group or message["user"], current)
                await self._hand_over(place, message, advance=place.channel in current)
            except BaseException:
                current.discard(place.channel)
                raise

    async def remember(self, place: Place, ts: str, handing: asyncio.Task[bool]) -> bool:
        """Put on disk where a message can be found, since its download or transcription takes long."""
        row = Waiting(f"{place.channel} {ts}", place.id, ts)
        saved = await self._ledger.save(row)
        if handing.done() and not handing.cancelled() and handing.result():
            await self._ledger.save(removal(row))
        return saved

    async def sweep(self) -> None:
        """Fetch what was missed in every conversation that may have a gap."""
        current = self._current
        channels = {key: "" for key in self._ledger.rows(Position) if not Place(key).group}
        for person in set(self._people) - self._unknown:
            try:
                channels[(await self._api.place(person)).channel] = person
            except Refused as error:
                log.warning("Cannot open a Slack conversation with %s: %s", person, error)
                self._unknown.add(person)
        for channel, listed in (channels | {group: group for group in self._groups}).items():
            async with self._order[channel]:
                await self._catch_up(channel, listed, current)
        for row in list(self._ledger.rows(Waiting).values()):
            place = Place.parse(row.chat)
            async with self._order[place.channel]:
                if row.key in self._ledger.rows(Waiting):
                    if message := await self._api.message(place, row.ts):
                        await self._hand_over(place, message, advance=False)
                    await self._ledger.save(removal(row))

    async def _catch_up(self, channel: str, listed: str, current: set[str]) -> None:
        if channel in current:
            return
        marks = self._ledger.rows(Position).get(channel), self._ledger.rows(Listed).get(listed)
        after = max((mark.ts for mark in marks if mark), default="")
        try:
            for message in await self._missed(channel, after) if after else []:
                await self._hand_over(Place.of(channel, message), message, advance=True)
        except SymbioteError as error:
            log.warning("Cannot fetch missed messages in Slack channel %s: %s", channel, error)
            if not isinstance(error, Refused):
                return
        current.add(channel)

    async def _missed(self, channel: str, after: str) -> list[Json]:
        """History leaves replies out, so it is read back past the position for threads that have new ones."""
        found: dict[str, Json] = {}
        async for page in self._api.pages(Place(channel)):
            found |= {each["ts"]: each for each in page}
            if page and page[-1]["ts"] <= after:
                break
        threads = {ts for ts, each in found.items() if each.get("latest_reply", "") > after}
        known = map(Place.parse, self._ledger.rows(Thread))
        threads |= {each.thread for each in known if each.channel == channel and each.thread not in found}
        for thread in threads:
            with suppress(Refused):  # It has been deleted.
                async for page in self._api.pages(Place(channel, thread), oldest=after):
                    found |= {each["ts"]: each for each in page}
        return [found[ts] for ts in sorted(found) if ts > after and is_from_person(found[ts], self._api.me)]

    async def _hand_over(self, place: Place, message: Json, *, advance: bool) -> None:
        ts, threads = message["ts"], self._ledger.rows(Thread)
        opens_thread = bool(place.thread) and place.id not in threads
        incoming = await self._translator.translate(place, message, opens_thread=opens_thread)
        if incoming and incoming.addressed:
            self.latest[place.id] = max(ts, self.latest.get(place.id, ""))
        admitted = bool(incoming and await self._inbox(incoming))
        changes: list[Row] = []
        position = self._ledger.rows(Position).get(place.channel)
        if advance and (ts > position.ts if position else admitted):
            changes.append(Position(place.channel, ts))
        if admitted and place.thread:
            others = sorted((row for row in threads.values() if row.key != place.id), key=lambda row: row.ts)
            changes += [*map(removal, others[: 1 - THREADS]), Thread(place.id, ts)]
        if waiting := self._ledger.rows(Waiting).get(f"{place.channel} {ts}"):
            changes.append(removal(waiting))
        await self._ledger.save(*changes)
