"""The `channels.discord` section, and the cures for a bot that is set up wrongly."""

import re

from pydantic import Field, field_validator

from symbiote.channels.declaration import ChannelSettings
from symbiote.core.errors import Invalid

TOKEN_VARIABLE = "DISCORD_TOKEN"
API = "https://discord.com/api/v10"
PORTAL = "https://discord.com/developers/applications"
TOKEN_CURE = f"At {PORTAL} open Bot, choose Reset Token, and enter it in Settings, or as {TOKEN_VARIABLE} in .env."
INTENT_CURE = f"The message content intent is off. At {PORTAL} open Bot and switch on Message Content Intent."


def is_id(text: str) -> bool:
    return bool(re.fullmatch(r"[0-9]{1,20}", text))


def checked_id(typed: str) -> str:
    if not is_id(text := typed.strip()):
        raise Invalid(f'"{text}" is not a Discord id. In Developer Mode, right-click and choose Copy ID')
    return text


class DiscordSettings(ChannelSettings):
    token: str = Field(default="", repr=False, description=f"The bot's token. By default, ${{{TOKEN_VARIABLE}}}.")
    slash_commands: bool = Field(default=False, description="Whether to list the chat commands in Discord's menu.")
    api_url: str = Field(default=API, pattern="^https?://", description="The REST address, for a proxy.")
    gateway_url: str = Field(
        default="wss://gateway.discord.gg/", pattern="^wss?://", description="The gateway's address, for a proxy."
    )

    @field_validator("owners", "guests", "groups")
    @classmethod
    def _ids_only(cls, ids: list[str]) -> list[str]:
        try:
            return [checked_id(each) for each in ids]
        except Invalid as error:
            raise ValueError(str(error)) from None
