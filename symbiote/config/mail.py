"""The `mail` settings."""

import re
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Self
from urllib.parse import urlsplit

from pydantic import Field, ValidationInfo, field_validator, model_validator

from symbiote.config.mail_services import MailService, service_of
from symbiote.config.section import Section

PORTS = {"imap": 143, "imaps": 993, "smtp": 587, "smtps": 465}
ADDRESS = re.compile(r"[A-Za-z0-9.!#$%&'*+/=?^_`{|}~-]{1,64}@[A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*")


@dataclass(frozen=True)
class Server:
    host: str
    port: int
    tls: bool
    """Encrypted from the first byte."""

    @classmethod
    def at(cls, url: str) -> Self:
        parts = urlsplit(url)
        return cls(parts.hostname or "", parts.port or PORTS[parts.scheme], parts.scheme.endswith("s"))

    @property
    def starttls(self) -> bool:
        """Only a connection that never leaves this machine stays plain."""
        try:
            return not (self.tls or self.host == "localhost" or ip_address(self.host).is_loopback)
        except ValueError:
            return True

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


class MailSettings(Section):
    address: str = Field(description="Your address, from which emails are sent.")
    name: str = Field(default="", pattern=r"^[^\x00-\x1f]*$", description="Your name, as recipients see it.")
    user: str | None = Field(default=None, description="The name to log in with. By default, the address.")
    password: str = Field(min_length=1, repr=False, description="The password. Most providers want an app password.")
    imap: str | None = Field(default=None, description="`imaps://HOST` or `imap://HOST`. Known for big providers.")
    smtp: str | None = Field(default=None, description="`smtps://HOST` or `smtp://HOST`. Known for big providers.")

    @field_validator("address")
    @classmethod
    def _address(cls, address: str) -> str:
        if not ADDRESS.fullmatch(address):
            raise ValueError('should be a bare address in ASCII, such as "me@example.org"')
        return address

    @field_validator("user", "password")
    @classmethod
    def _one_line(cls, value: str | None) -> str | None:
        if value and not value.isprintable():
            raise ValueError("should hold no line break or control character")
        return value

    @field_validator("imap", "smtp")
    @classmethod
    def _server(cls, url: str | None, info: ValidationInfo) -> str | None:
        kind = info.field_name
        if url is None:
            return None
        parts = urlsplit(url := url.rstrip("/"))
        if parts.scheme not in (kind, f"{kind}s") or not parts.hostname or "@" in url or parts.path or parts.port == 0:
            raise ValueError(f"should be {kind}s://HOST, or {kind}://HOST for STARTTLS, with a port if need be")
        return url

    @model_validator(mode="after")
    def _hosts_known(self) -> Self:
        if not (self.service or (self.imap and self.smtp)):
            raise ValueError('this provider\'s servers are not known. Give "imap" and "smtp", such as "imaps://HOST"')
        return self

    @property
    def service(self) -> MailService | None:
        return service_of(self.address, self.imap)

    @property
    def files_sent(self) -> bool:
        """The SMTP server puts its own copy in Sent."""
        service = self.service
        return bool(service and service.files_sent and Server.at(service.smtp).host == self.smtp_server.host)

    @property
    def login(self) -> str:
        return self.user or self.address

    @property
    def imap_server(self) -> Server:
        return Server.at(self.imap or (self.service.imap if self.service else ""))

    @property
    def smtp_server(self) -> Server:
        return Server.at(self.smtp or (self.service.smtp if self.service else ""))
