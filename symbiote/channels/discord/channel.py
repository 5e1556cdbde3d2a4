"""What Discord declares."""

from symbiote.channels.declaration import ChannelType, Flag, SetupStep
from symbiote.channels.discord.service import DiscordService
from symbiote.channels.discord.settings import PORTAL, DiscordSettings, checked_id
from symbiote.channels.discord.setup import set_up

CHANNEL = ChannelType(
    title="Discord",
    settings=DiscordSettings,
    build=DiscordService,
    secrets=("token",),
    steps=(
        f"At {PORTAL} choose New Application.",
        "Under Bot, switch on Message Content Intent and save.",
        "Under OAuth2, make a link with the scope `bot`, and open it to invite the bot to a server that you are in.",
        "Under Bot, choose Reset Token, and paste the token here.",
    ),
    account_ids=lambda typed: [checked_id(typed)],
    setup=SetupStep(
        help="Connect a Discord bot.",
        run=set_up,
        flags=(Flag("token", "TOKEN", "The bot's token", secret=True), Flag("owner", "ID", "Your Discord user id")),
        then="send the bot a direct message",
    ),
)
