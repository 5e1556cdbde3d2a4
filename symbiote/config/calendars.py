"""The entries of `calendars`."""

import re
from collections.abc import Iterator
from typing import Annotated, Self
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, Field, model_validator

from symbiote.config.section import Section


def _name(name: str) -> str:
    if not name.strip() or "/" in name:
        raise ValueError('should be a name without a slash, such as "home"')
    return name


def _address(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https", "webcal", "webcals") and parts.hostname and parts.port != 0
    except ValueError:  # Its text would quote a part of the link.
        valid = False
    if not valid:
        raise ValueError("should be a URL that starts with https://, http:// or webcal://")
    return url.strip()


CalendarName = Annotated[str, AfterValidator(_name)]


class CalendarSettings(Section):
    url: Annotated[str, AfterValidator(_address)] = Field(
        repr=False, description="An ICS link, or the CalDAV address of a calendar, an account or a server."
    )
    user: str | None = Field(default=None, description="The login, if it needs one.")
    password: str | None = Field(default=None, repr=False, description="Often an app password.")
    private: bool = Field(default=False, description="Nobody else can read it, so adding an event never asks.")

    @model_validator(mode="after")
    def _whole_login(self) -> Self:
        if bool(self.user) != bool(self.password):
            raise ValueError('"user" and "password" go together')
        return self

    @property
    def is_link(self) -> bool:
        """Whether the address alone shows that it is an ICS link. Of any other, the server is asked."""
        parts = urlsplit(self.url)
        return parts.scheme.startswith("webcal") or parts.path.lower().endswith(".ics") or bool(parts.query)

    def secrets(self) -> Iterator[str]:
        """Whoever has a private link, or the token in it, can read the calendar."""
        parts = urlsplit(self.url)
        if parts.path.strip("/") or parts.query:
            yield from (self.url, self.url.partition("://")[2])
        tokens = re.findall(r"[\w-]{16,}", f"{parts.path}?{parts.query}")
        yield from (token for token in tokens if re.search(r"[\dA-Z]", token))
        if parts.password:
            yield from (parts.password, unquote(parts.password))
