"""The `channels.matrix` section, and the forms of Matrix's ids."""

import re
from dataclasses import dataclass

from pydantic import Field, field_validator

from symbiote.channels.declaration import ChannelSettings
from symbiote.core.channels import Undeliverable
from symbiote.core.errors import Invalid
from symbiote.core.people import Chat

MODULES = ("nio", "vodozemac")
PASSWORD_VARIABLE = "MATRIX_PASSWORD"
USER, ROOM, EVENT = r"@[^\s:|]+:[\w.:\[\]-]+", r"![^\s|]+", r"\$[^\s|]+"


def user_id(typed: str) -> str:
    if not re.fullmatch(USER, typed.strip()):
        raise Invalid(f'"{typed}" is not a Matrix id, which looks like @name:example.org.')
    return typed.strip()


@dataclass(frozen=True)
class Place:
    """A chat. The id of a private one names the person, so that a later reply still knows whom it is for."""

    room: str = ""
    person: str = ""
    thread: str = ""

    @classmethod
    def of(cls, chat_id: str) -> "Place":
        if re.fullmatch(USER, chat_id):
            return cls(person=chat_id)
        if found := re.fullmatch(rf"({ROOM})(?:\|({USER}))?(?:\|({EVENT}))?", chat_id):
            return cls(*found.groups(""))
        raise Undeliverable(f'"{chat_id}" is not the id of a Matrix chat, room or user.')

    @property
    def group(self) -> str:
        return "" if self.person else self.room

    @property
    def chat(self) -> Chat:
        return Chat("matrix", "|".join(filter(None, (self.room, self.person, self.thread))), shared=not self.person)


class MatrixSettings(ChannelSettings):
    user: str = Field(default="", description="The agent's own account, such as `@agent:example.org`.")
    homeserver: str = Field(
        default="", pattern=r"^(https?://\S+)?$", description="The server's address. By default, the account's domain."
    )
    password: str = Field(
        default="", repr=False, description=f"The account's password. By default, ${{{PASSWORD_VARIABLE}}}."
    )
    access_token: str = Field(default="", repr=False, description="A token that takes the place of the password.")

    @field_validator("user")
    @classmethod
    def _one_user(cls, typed: str) -> str:
        return typed and cls._users([typed])[0]

    @field_validator("owners", "guests")
    @classmethod
    def _users(cls, ids: list[str]) -> list[str]:
        try:
            return [user_id(each) for each in ids]
        except Invalid as error:
            raise ValueError(str(error).removesuffix(".")) from None

    @field_validator("groups")
    @classmethod
    def _rooms(cls, ids: list[str]) -> list[str]:
        for each in ids:
            if not re.fullmatch(ROOM, each.strip()):
                raise ValueError(f'"{each}" is not a room\'s id, which starts with !. See its Settings > Advanced')
        return [each.strip() for each in ids]
