"""What Slack declares."""

from symbiote.channels.declaration import ChannelType, Flag, SetupStep
from symbiote.channels.slack.manifest import creation_link
from symbiote.channels.slack.service import MODULES, SlackService
from symbiote.channels.slack.settings import SlackSettings, member_id
from symbiote.channels.slack.setup import set_up

CHANNEL = ChannelType(
    title="Slack",
    settings=SlackSettings,
    build=SlackService,
    secrets=("bot_token", "app_token"),
    extra_modules=MODULES,
    steps=(
        f"Open {creation_link()}, choose your workspace and create the app.",
        "Under Install App, install it and copy the Bot User OAuth Token.",
        "Under Basic Information, generate an app-level token with the scope `connections:write`.",
    ),
    account_ids=lambda typed: [member_id(typed)],
    setup=SetupStep(
        help="Connect a Slack app.",
        run=set_up,
        flags=(
            Flag("bot-token", "TOKEN", "The bot token, xoxb-...", secret=True),
            Flag("app-token", "TOKEN", "The app-level token, xapp-...", secret=True),
            Flag("owner", "ID", "Your Slack member id"),
        ),
        then="send the app a direct message (in Slack, commands start with !, as in !help)",
    ),
)
