"""The chat services by name, each imported only if the settings enable it."""

import pkgutil
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from symbiote.config.load import Config
from symbiote.config.section import Section
from symbiote.core.channels import ChatService
from symbiote.core.errors import Invalid

ENTRY_POINTS = "symbiote.channels"
BUILT_IN = {
    "discord": "symbiote.channels.discord:build",
    "whatsapp": "symbiote.channels.whatsapp:build",
}

Build = Callable[[Mapping[str, Any], Config], ChatService]
"""Checks its own section, raising Invalid. It loads no SDK and contacts nothing."""
Id = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, int) else value)]


class ChannelSettings(Section):
    """The keys that every channel has."""

    enabled: bool = Field(default=True, description="Whether to connect.")
    owners: list[Id] = Field(default=[], description="The owner's accounts.")
    guests: list[Id] = Field(default=[], description="Accounts that may chat as guests.")
    groups: list[Id] = Field(default=[], description="Group chats whose members are guests there.")


def services(config: Config) -> dict[str, ChatService]:
    sections = config.settings.channels.items()
    return {name: _find(name)(section, config) for name, section in sections if section.get("enabled", True)}


def _find(name: str) -> Build:
    targets = BUILT_IN
    if name not in targets:
        from importlib.metadata import entry_points

        targets = targets | {point.name: point.value for point in entry_points(group=ENTRY_POINTS)}
    if name not in targets:
        nearest = get_close_matches(name.lower(), list(targets), n=1, cutoff=0)[0]
        raise Invalid(f'channels: unknown key "{name}". The nearest valid one is "{nearest}".')
    build: Build = pkgutil.resolve_name(targets[name])
    return build
