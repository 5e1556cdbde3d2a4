"""The channel as the daemon sees it. It outlives each connection, and loads slack-sdk only when run."""

import asyncio
import importlib
from typing import TYPE_CHECKING

from symbiote.channels.declaration import ChannelContext
from symbiote.channels.slack.ledger import Ledger
from symbiote.channels.slack.settings import APP_CURE, APP_VARIABLE, BOT_CURE, BOT_VARIABLE, SlackSettings
from symbiote.config.extras import missing
from symbiote.core.channels import Action, ChannelStatus, Inbox, Outgoing, Roster
from symbiote.core.errors import SymbioteError
from symbiote.core.people import Chat

if TYPE_CHECKING:
    from symbiote.channels.slack.bot import Bot

MODULES = ("slack_sdk",)


def require_sdk() -> None:
    if command := missing("slack", MODULES):
        raise SymbioteError(f"Slack needs the extra slack. Install it with: {command}")


class SlackService:
    def __init__(self, settings: SlackSettings, context: ChannelContext) -> None:
        self.roster = Roster(settings.owners, settings.guests, settings.groups)
        self._settings, self._proxies = settings, context.config.proxies
        self._bot_token = (settings.bot_token or context.config.env.get(BOT_VARIABLE, "")).strip()
        self._app_token = (settings.app_token or context.config.env.get(APP_VARIABLE, "")).strip()
        self._ledger = Ledger(context.storage.table("channels/slack"))
        self._bot: Bot | None = None
        self._problem = ""

    def status(self) -> ChannelStatus:
        if self._bot and (self._bot.online or not self._problem):
            return self._bot.report()
        return ChannelStatus("down", self._problem) if self._problem else ChannelStatus("connecting")

    async def run(self, inbox: Inbox) -> None:
        try:
            if not self._bot_token:
                raise SymbioteError(f"There is no bot token. {BOT_CURE}")
            if not self._app_token:
                raise SymbioteError(f"There is no app-level token. {APP_CURE}")
            await asyncio.to_thread(require_sdk)
            module = await asyncio.to_thread(importlib.import_module, "symbiote.channels.slack.bot")
            async with module.Api(self._settings.api_url, self._bot_token, self._app_token, self._proxies) as api:
                await api.sign_in()
                self._bot = bot = module.Bot(api, self._settings, self._ledger, inbox)
                await bot.serve(self._connected)
        except SymbioteError as error:
            self._problem = str(error)
            raise
        finally:
            self._bot = None

    async def send(self, message: Outgoing) -> str:
        bot = self._signed_in()
        async with bot.signs.replaced(message.draft):
            return await bot.posts.send(message)

    async def working(self, chat: Chat, key: str, draft: str | None) -> None:
        if self._bot:
            await self._bot.signs.show(chat, key, draft)

    async def act(self, action: Action) -> str:
        return await self._signed_in().act(action)

    def _connected(self) -> None:
        self._problem = ""

    def _signed_in(self) -> "Bot":
        if not self._bot:
            raise SymbioteError(f"Slack is not connected. {self._problem}".strip())
        return self._bot
