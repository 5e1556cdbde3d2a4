"""The channel as the daemon sees it."""

from symbiote.channels.declaration import ChannelContext
from symbiote.channels.sent import SentParts
from symbiote.channels.telegram.actions import act
from symbiote.channels.telegram.api import BotApi
from symbiote.channels.telegram.chats import Chats
from symbiote.channels.telegram.drafts import Drafts
from symbiote.channels.telegram.poller import Poller
from symbiote.channels.telegram.posts import Posts
from symbiote.channels.telegram.settings import TOKEN_VARIABLE, TelegramSettings
from symbiote.core.channels import Action, ChannelStatus, Inbox, Outgoing, Roster
from symbiote.core.people import Chat


class TelegramService:
    def __init__(self, settings: TelegramSettings, context: ChannelContext) -> None:
        token = (settings.token or context.config.env.get(TOKEN_VARIABLE, "")).strip()
        context.config.redact.add(token)
        self._table = context.storage.table("channels/telegram")
        self._api = BotApi(settings.api_url, token, context.config.proxies)
        self._chats = Chats(settings, self._table)
        self._posts = Posts(self._api, self._chats, SentParts(self._table))
        self._drafts = Drafts(self._api, self._chats)
        self._poller: Poller | None = None

    @property
    def roster(self) -> Roster:
        return self._chats.roster

    def status(self) -> ChannelStatus:
        return self._poller.status() if self._poller else ChannelStatus("connecting")

    async def run(self, inbox: Inbox) -> None:
        self._poller = Poller(self._api, self._chats, inbox)
        async with self._api:
            await self._poller.run(self._table)

    async def send(self, message: Outgoing) -> str:
        self._drafts.end(message.draft)
        return await self._posts.send(message)

    async def working(self, chat: Chat, key: str, draft: str | None) -> None:
        if draft is None:
            self._drafts.end(key)
        else:
            await self._drafts.show(chat, key, draft)

    async def act(self, action: Action) -> str:
        return await act(action, self._api, self._chats, self._posts)
