"""The `channels.telegram` section."""

import re

from pydantic import Field, field_validator

from symbiote.channels.declaration import ChannelSettings
from symbiote.core.errors import Invalid

TOKEN_VARIABLE = "TELEGRAM_TOKEN"
TOKEN = re.compile(r"[0-9]+:[A-Za-z0-9_-]+")
TOKEN_CURE = "Send /mybots to @BotFather, copy the API token, and give it in Settings or to `symbiote init --telegram`."
API = "https://api.telegram.org"


def user_id(typed: str) -> str:
    """A user name will not do, because anybody can take one that was given up."""
    if not re.fullmatch(r"[1-9][0-9]{0,18}", typed.strip()):
        raise Invalid(f'"{typed}" is not a Telegram user id, which is a number. `symbiote pair` lists who has written')
    return typed.strip()


class TelegramSettings(ChannelSettings):
    token: str = Field(default="", repr=False, description=f"The bot's token. By default, ${{{TOKEN_VARIABLE}}}.")
    api_url: str = Field(default=API, pattern="^https?://", description="The Bot API's address.")

    @field_validator("owners", "guests")
    @classmethod
    def _people(cls, ids: list[str]) -> list[str]:
        try:
            return [user_id(each) for each in ids]
        except Invalid as error:
            raise ValueError(str(error)) from None

    @field_validator("groups")
    @classmethod
    def _groups(cls, ids: list[str]) -> list[str]:
        for each in ids:
            if not re.fullmatch(r"-[1-9][0-9]{0,18}", each.strip()):
                cure = "Mention the bot there, and `symbiote status` gives it"
                raise ValueError(f'"{each}" is not the id of a Telegram group, which is a negative number. {cure}')
        return [each.strip() for each in ids]
