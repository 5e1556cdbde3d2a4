"""What Telegram declares."""

from symbiote.channels.declaration import ChannelType, Flag, SetupStep
from symbiote.channels.telegram.service import TelegramService
from symbiote.channels.telegram.settings import TelegramSettings, user_id
from symbiote.channels.telegram.setup import set_up

CHANNEL = ChannelType(
    title="Telegram",
    settings=TelegramSettings,
    build=TelegramService,
    secrets=("token",),
    steps=(
        "Open https://t.me/BotFather, send `/newbot`, and answer its two questions.",
        "Paste the token that it gives you.",
    ),
    account_ids=lambda typed: [user_id(typed)],
    setup=SetupStep(
        help="Connect a Telegram bot.",
        run=set_up,
        flags=(Flag("token", "TOKEN", "The bot's token", secret=True), Flag("owner", "ID", "Your Telegram user id")),
        then="send the bot a message",
    ),
)
