"""One signed-in discord.py client, and what its events mean."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

import discord
from aiohttp import ClientError
from discord.gateway import DiscordWebSocket
from discord.http import Route
from yarl import URL

from symbiote.channels.discord.actions import Actions
from symbiote.channels.discord.incoming import Place
from symbiote.channels.discord.interactions import MENU, command_of
from symbiote.channels.discord.ledger import Ledger
from symbiote.channels.discord.posts import Posts
from symbiote.channels.discord.reader import Reader
from symbiote.channels.discord.rest import Rest, fail_fast
from symbiote.channels.discord.settings import INTENT_CURE, TOKEN_CURE, DiscordSettings
from symbiote.config.proxy import Proxies
from symbiote.core.channels import ChannelStatus, Inbox, Incoming
from symbiote.core.errors import SymbioteError

log = logging.getLogger(__name__)
INTENTS = discord.Intents(guilds=True, messages=True, message_content=True, reactions=True, voice_states=True)
WRONG_TOKEN = f"Discord refused the bot token. {TOKEN_CURE}"
CLOSE_CODES = {4004: WRONG_TOKEN, 4014: INTENT_CURE}
SWEEP_SECONDS = 30
ACKNOWLEDGE_SECONDS = 1.5
"""Discord gives an interaction three."""


class Bot(discord.Client):
    def __init__(
        self, settings: DiscordSettings, ledger: Ledger, inbox: Inbox, connected: Callable[[], None], proxies: Proxies
    ) -> None:
        Route.BASE = settings.api_url.rstrip("/")
        DiscordWebSocket.DEFAULT_GATEWAY = URL(settings.gateway_url)
        discord.VoiceClient.warn_nacl = discord.VoiceClient.warn_dave = False  # the bot joins no calls
        super().__init__(
            intents=INTENTS,
            max_messages=None,
            guild_ready_timeout=0.5,
            max_ratelimit_timeout=30,
            connector=proxies.connector(),
            http_trace=fail_fast(),
        )
        self._settings, self._ledger, self._inbox, self._connected = settings, ledger, inbox, connected
        self._rest = Rest(self, [*settings.owners, *settings.guests])
        self._reader = Reader(self, self._rest, settings, ledger, inbox)
        self._sweep_due = asyncio.Event()
        self.posts = Posts(self._rest, ledger)
        self.actions = Actions(self, self._rest, self.posts, settings.groups)
        self.online = False

    def report(self) -> ChannelStatus:
        unseen = [each for each in self._settings.groups if self.is_ready() and not self.get_channel(int(each))]
        cure = f"The bot cannot see channel {', '.join(unseen)}. Check the id in groups, and invite the bot there."
        return ChannelStatus("connected", cure if unseen else "", impaired=bool(unseen))

    async def serve(self, token: str) -> None:
        """discord.py resumes a dropped session itself. Anything worse ends this client."""
        await self._reader.begin()
        upkeep = asyncio.create_task(self._upkeep())
        try:
            async with self._rest.guarded():
                await self.login(token)
            await self.connect(reconnect=False)
        except discord.LoginFailure:
            raise SymbioteError(WRONG_TOKEN) from None
        except discord.ConnectionClosed as error:
            raise SymbioteError(CLOSE_CODES.get(error.code, f"Discord hung up with code {error.code}.")) from None
        except (OSError, ClientError) as error:
            raise SymbioteError(f"Cannot reach Discord's gateway: {str(error) or 'no answer in time'}.") from None
        finally:
            self.online = False
            upkeep.cancel()
            await self.close()

    async def _upkeep(self) -> None:
        await self._sweep_due.wait()
        while True:
            self._sweep_due.clear()
            try:
                await self.posts.tidy()
                await self._reader.sweep()
            except Exception:
                log.exception("Catching up on Discord failed, and will be tried again.")
            with suppress(TimeoutError):
                await asyncio.wait_for(self._sweep_due.wait(), SWEEP_SECONDS)

    async def on_connect(self) -> None:
        self._reader.new_session()
        self._connected()
        self.online = True

    async def on_resumed(self) -> None:
        self.online = True

    async def on_disconnect(self) -> None:
        self.online = False

    async def on_ready(self) -> None:
        self._sweep_due.set()
        wanted, marks = self._settings.slash_commands, self._ledger.marks
        if wanted or marks.slash_commands:
            route = Route("PUT", "/applications/{application}/commands", application=self.application_id)
            await self._rest.call(route, json=MENU if wanted else [])
            marks.slash_commands = wanted
            await self._ledger.save()

    async def on_message(self, message: discord.Message) -> None:
        await self._reader.live(message)

    async def on_raw_reaction_add(self, event: discord.RawReactionActionEvent) -> None:
        assert self.user
        ours = event.message_author_id == self.user.id or str(event.message_id) in self._ledger.marks.sent.values()
        place, user = self._reader.place(event.channel_id, event.guild_id), event.member or self.get_user(event.user_id)
        if ours and place and event.user_id != self.user.id and not (user and user.bot):
            key, text = f"{event.message_id}:{event.user_id}:{event.emoji}", f"[reacted with {event.emoji.name}]"
            await self._inbox(_said(key, place, event.user_id, user.display_name if user else "", text, reaction=True))

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        place = self._reader.place(interaction.channel_id, interaction.guild_id) if interaction.channel_id else None
        if not place or not (text := command_of(interaction)):
            return
        user = interaction.user
        heard = asyncio.create_task(self._inbox(_said(str(interaction.id), place, user.id, user.display_name, text)))
        await asyncio.wait([heard], timeout=ACKNOWLEDGE_SECONDS)
        try:
            if heard.done() and not heard.result():
                return
            if interaction.type is not discord.InteractionType.component:
                await interaction.response.send_message(f"`{text.split()[0]}`", ephemeral=True)
            elif str(user.id) in self._settings.owners:
                await interaction.response.edit_message(view=None)
            else:
                await interaction.response.defer()
        finally:
            await heard


def _said(key: str, place: Place, user: int, name: str, text: str, *, reaction: bool = False) -> Incoming:
    return Incoming(
        id=key, chat=place.chat, user_ids=(str(user),), name=name, text=text, group_id=place.group, reaction=reaction
    )
