"""What a chat service declares about itself. The daemon, the API, the commands and the docs know it only by this."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BeforeValidator, Field

from symbiote.config.load import Config
from symbiote.config.section import Section
from symbiote.core.channels import ChatService
from symbiote.core.people import Chat
from symbiote.storage.interface import Storage

Id = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, int) else value)]


class ChannelSettings(Section):
    """The keys that every channel has."""

    enabled: bool = Field(default=True, description="Whether to connect.")
    owners: list[Id] = Field(default=[], description="The owner's accounts.")
    guests: list[Id] = Field(default=[], description="Accounts that may chat as guests.")
    groups: list[Id] = Field(default=[], description="Group chats whose members are guests there.")


S = TypeVar("S", bound=ChannelSettings)


@dataclass(frozen=True)
class ChannelContext:
    """What a service is built with, beside its own settings."""

    config: Config
    storage: Storage
    """For what must outlast a restart, under the name `channels/NAME`. Leave it unread until the service runs."""
    tell_owner: Callable[[str, Callable[[Chat], bool]], None] = lambda text, broken: None
    """Writes to the owner about the service's trouble, in a chat for which `broken` is false."""


@dataclass(frozen=True)
class Flag:
    """The option `--CHANNEL-NAME` of `symbiote init`."""

    name: str
    metavar: str
    help: str
    secret: bool = False
    """The value `-` reads it from standard input."""


@dataclass(frozen=True, kw_only=True)
class SetupRequest:
    flags: Mapping[str, str]
    """By name; empty for one that was not given."""
    section: Mapping[str, Any]
    """The channel's settings as they are written now."""
    env: Mapping[str, str]
    ask: bool
    """Somebody is at the terminal, and the flags leave something open."""
    check: bool
    """Whether to try the credentials against the service."""


@dataclass(frozen=True)
class SetupResult:
    section: Mapping[str, Any]
    """The keys to set. The others are kept."""
    secrets: Mapping[str, str] = field(default_factory=dict)
    """The variables to keep in .env."""


@dataclass(frozen=True, kw_only=True)
class SetupStep:
    """The channel's part of `symbiote init`, chosen by `--CHANNEL`."""

    help: str
    run: Callable[[SetupRequest], SetupResult]
    """Asks for what is missing and proves it, or raises SymbioteError. It writes nothing."""
    flags: tuple[Flag, ...] = ()
    then: str = "send it a message"
    """What the owner does once the daemon runs."""


@dataclass(frozen=True, kw_only=True)
class Linking:
    """The service joins an account as a device, by `symbiote login CHANNEL`, and follows `Linkable`."""

    steps: str
    """Where on the phone a QR code is scanned."""
    code_steps: str
    """Where on the phone a code is typed."""
    warning: str = ""


@dataclass(frozen=True, kw_only=True)
class ChannelType(Generic[S]):
    title: str
    settings: type[S]
    build: Callable[[S, ChannelContext], ChatService]
    """It loads no SDK and contacts nothing. It may raise Invalid."""
    secrets: tuple[str, ...] = ()
    """The fields of its settings whose values are redacted wherever text is stored or shown."""
    extra_modules: tuple[str, ...] = ()
    """What the extra of the channel's name installs, if it needs one."""
    account_ids: Callable[[str], Sequence[str]] | None = None
    """From an account's id as somebody typed it, the forms that `Incoming.user_ids` may hold. It may raise Invalid."""
    steps: tuple[str, ...] = ()
    """What the owner does at the service before connecting it in the console."""
    first: tuple[str, ...] = ()
    """The fields that the console asks for. By default, `secrets`."""
    setup: SetupStep | None = None
    linking: Linking | None = None
