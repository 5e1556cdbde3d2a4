"""Hands each chat's messages over in order, the missed ones first."""

import asyncio
import logging
from collections import defaultdict

import discord

from symbiote.channels.discord.incoming import Place, translate
from symbiote.channels.discord.ledger import Ledger
from symbiote.channels.discord.rest import Rest
from symbiote.channels.discord.settings import DiscordSettings
from symbiote.core.channels import Inbox, Undeliverable
from symbiote.core.errors import SymbioteError

log = logging.getLogger(__name__)
PAGE = 100


class Reader:
    def __init__(
        self, client: discord.Client, rest: Rest, settings: DiscordSettings, ledger: Ledger, inbox: Inbox
    ) -> None:
        self._client, self._rest, self._ledger, self._inbox = client, rest, ledger, inbox
        self._marks = ledger.marks
        self._people, self._groups = [*settings.owners, *settings.guests], settings.groups
        self._order: defaultdict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._current: set[int] = set()
        """Chats with no gap behind them. Only their cursors may move."""
        self._unknown: set[str] = set()

    async def begin(self) -> None:
        now = discord.utils.time_snowflake(discord.utils.utcnow())
        self._marks.listed = {each: self._marks.listed.get(each, now) for each in (*self._people, *self._groups)}
        await self._ledger.save()

    def new_session(self) -> None:
        """Unlike a resumed session, a new one replays nothing."""
        self._current = set()

    def place(self, channel_id: int, guild_id: int | None) -> Place | None:
        if guild_id is None:
            return Place(channel_id)
        channel = self._client.get_channel(channel_id)
        parent = channel.parent_id if isinstance(channel, discord.Thread) else None
        return next((Place(channel_id, str(each)) for each in (channel_id, parent) if str(each) in self._groups), None)

    async def live(self, message: discord.Message) -> None:
        # The guild itself may not have arrived yet, but its id has.
        guild_id = message.guild.id if message.guild else getattr(message.channel, "guild_id", None)
        if message.author.bot or not (place := self.place(message.channel.id, guild_id)):
            return
        current = self._current
        async with self._order[place.id]:
            await self._catch_up(place, place.group or str(message.author.id), current, before=message.id)
            try:
                await self._hand_over(message, place, advance=place.id in current)
            except BaseException:
                current.discard(place.id)
                raise

    async def sweep(self) -> None:
        """Fetch what was missed in every chat that may have a gap."""
        places = {Place(each): "" for each in self._marks.private}
        for person in set(self._people) - self._unknown:
            try:
                places[Place(int(await self._rest.channel(person)))] = person
            except SymbioteError as error:
                log.warning("Cannot open a Discord DM with %s: %s", person, error)
                if isinstance(error, Undeliverable):
                    self._unknown.add(person)
        for guild in self._client.guilds:
            for channel in (*guild.channels, *guild.threads):
                if isinstance(channel, discord.abc.Messageable) and (place := self.place(channel.id, guild.id)):
                    places[place] = place.group
        for place, listed in places.items():
            async with self._order[place.id]:
                await self._catch_up(place, listed, self._current)

    async def _catch_up(self, place: Place, listed: str, current: set[int], before: int | None = None) -> None:
        if place.id in current:
            return
        after = max(self._marks.cursors.get(place.id, 0), self._marks.listed.get(listed, 0))
        try:
            while after:
                page = await self._page(place, after)
                for message in page:
                    if before is None or message.id < before:
                        await self._hand_over(message, place, advance=True)
                after = page[-1].id if len(page) == PAGE else 0
        except SymbioteError as error:
            log.warning("Cannot fetch missed messages in Discord channel %s: %s", place.id, error)
            if not isinstance(error, Undeliverable):
                return
        current.add(place.id)

    async def _page(self, place: Place, after: int) -> list[discord.Message]:
        channel = self._client.get_channel(place.id)
        source = channel if isinstance(channel, discord.abc.Messageable) else None
        history = (source or self._client.get_partial_messageable(place.id)).history
        async with self._rest.guarded():
            return [each async for each in history(limit=PAGE, after=discord.Object(after), oldest_first=True)]

    async def _hand_over(self, message: discord.Message, place: Place, *, advance: bool) -> None:
        assert self._client.user
        incoming = translate(message, place, self._client.user.id, self._rest)
        if incoming and await self._inbox(incoming) and not place.group:
            self._marks.private.add(place.id)
        if advance and (place.group or place.id in self._marks.private):
            self._marks.cursors[place.id] = max(message.id, self._marks.cursors.get(place.id, 0))
            await self._ledger.save()
