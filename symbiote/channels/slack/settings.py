"""The `channels.slack` section, and the cures for an app that is set up wrongly."""

import re

from pydantic import Field, field_validator

from symbiote.channels.declaration import ChannelSettings
from symbiote.core.errors import Invalid

BOT_VARIABLE, APP_VARIABLE = "SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"
API = "https://slack.com/api/"
PORTAL = "https://api.slack.com/apps"
_ENTER = "enter it in Settings or with `symbiote init --slack`"
BOT_CURE = f"At {PORTAL} open the app, copy the xoxb- token under Install App, and {_ENTER}."
APP_CURE = (
    f"At {PORTAL} open the app, generate an app-level token with connections:write under Basic Information, "
    f"and {_ENTER}."
)
SCOPE_CURE = f"At {PORTAL} open the app, add that under OAuth & Permissions, reinstall the app, and restart."
USER = re.compile(r"[UW][A-Z0-9]{2,20}")
CONVERSATION = re.compile(r"[CDG][A-Z0-9]{2,20}")
TIMESTAMP = re.compile(r"[0-9]{10}\.[0-9]{6}")
"""A message's id within its conversation. Being of one length, these sort as text."""


def member_id(typed: str) -> str:
    if not USER.fullmatch(typed.strip()):
        raise Invalid(f'"{typed}" is not a Slack member id. In the profile\'s menu, choose Copy member ID')
    return typed.strip()


class SlackSettings(ChannelSettings):
    bot_token: str = Field(default="", repr=False, description=f"The bot token. By default, ${{{BOT_VARIABLE}}}.")
    app_token: str = Field(default="", repr=False, description=f"The app-level token. By default, ${{{APP_VARIABLE}}}.")
    api_url: str = Field(default=API, pattern="^https?://", description="The Web API's address, for a proxy.")

    @field_validator("owners", "guests")
    @classmethod
    def _members(cls, ids: list[str]) -> list[str]:
        try:
            return [member_id(each) for each in ids]
        except Invalid as error:
            raise ValueError(str(error)) from None

    @field_validator("groups")
    @classmethod
    def _channels(cls, ids: list[str]) -> list[str]:
        for each in ids:
            if not CONVERSATION.fullmatch(each.strip()) or each.strip().startswith("D"):
                raise ValueError(f'"{each}" is not a Slack channel id. It is at the foot of the channel\'s details')
        return [each.strip() for each in ids]
