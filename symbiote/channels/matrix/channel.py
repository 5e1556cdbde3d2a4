"""What Matrix declares."""

from symbiote.channels.declaration import ChannelType, Flag, SetupStep
from symbiote.channels.matrix.service import MatrixService
from symbiote.channels.matrix.settings import MODULES, MatrixSettings, user_id
from symbiote.channels.matrix.setup import set_up

CHANNEL = ChannelType(
    title="Matrix",
    settings=MatrixSettings,
    build=MatrixService,
    secrets=("password", "access_token"),
    extra_modules=MODULES,
    steps=(
        "Register a Matrix account for the agent, as you would for a person.",
        "Give its id and password here.",
    ),
    first=("user", "password"),
    account_ids=lambda typed: [user_id(typed)],
    setup=SetupStep(
        help="Connect a Matrix account.",
        run=set_up,
        flags=(
            Flag("user", "ID", "The agent's account, such as @agent:example.org"),
            Flag("password", "PASSWORD", "That account's password", secret=True),
            Flag("owner", "ID", "Your own Matrix id"),
            Flag("homeserver", "URL", "The server's address, if the account's domain does not lead to it"),
        ),
        then="start a direct chat with its account",
    ),
)
