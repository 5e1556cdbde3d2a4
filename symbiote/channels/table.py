"""The chat services by name, each imported only when it is asked for."""

import pkgutil
from collections.abc import Callable, Collection, Mapping, Sequence
from difflib import get_close_matches
from functools import cache
from typing import Any

from symbiote.channels.declaration import ChannelContext, ChannelType
from symbiote.channels.declaration import ChannelSettings as ChannelSettings  # Plugins import it from here.
from symbiote.config.extras import EXTRAS, missing
from symbiote.config.load import Config
from symbiote.config.proxy import VARIABLES
from symbiote.config.section import is_enabled, validate
from symbiote.core.channels import ChatService
from symbiote.core.errors import Invalid

ENTRY_POINTS = "symbiote.channels"
BUILT_IN = {
    "discord": "symbiote.channels.discord.channel:CHANNEL",
    "matrix": "symbiote.channels.matrix.channel:CHANNEL",
    "slack": "symbiote.channels.slack.channel:CHANNEL",
    "telegram": "symbiote.channels.telegram.channel:CHANNEL",
    "whatsapp": "symbiote.channels.whatsapp.channel:CHANNEL",
}

Build = Callable[[Mapping[str, Any], Config], ChatService]
"""A plugin that declares nothing. It checks its own section, raising Invalid."""


def enabled(config: Config) -> list[str]:
    return [name for name, section in config.settings.channels.items() if is_enabled(section, "channels", name)]


def channel_types(plugins: Collection[str] = ()) -> dict[str, ChannelType[Any]]:
    """The built-in declarations, and those of the installed plugins among these names."""
    targets = _targets(plugins)
    found = {name: pkgutil.resolve_name(targets[name]) for name in (*BUILT_IN, *plugins) if name in targets}
    return {name: each for name, each in found.items() if isinstance(each, ChannelType)}


def account_ids(channel: str, typed: str) -> Sequence[str]:
    """An account's id as its channel writes it. Raises Invalid."""
    target = _targets([channel]).get(channel)
    declared = target and pkgutil.resolve_name(target)
    return declared.account_ids(typed) if isinstance(declared, ChannelType) and declared.account_ids else [typed]


def all_extras(plugins: Collection[str] = ()) -> dict[str, tuple[str, ...]]:
    """The modules of each extra, the channels' included."""
    return EXTRAS | {name: kind.extra_modules for name, kind in channel_types(plugins).items() if kind.extra_modules}


def installed_extras() -> list[str]:
    """The installers ask, so that an upgrade keeps them."""
    return [name for name, modules in all_extras().items() if not missing(name, modules)]


def build_service(name: str, context: ChannelContext) -> ChatService:
    targets, config = _targets([name]), context.config
    if name not in targets:
        nearest = get_close_matches(name.lower(), list(targets), n=1, cutoff=0)[0]
        raise Invalid(f'channels: unknown key "{name}". The nearest valid one is "{nearest}".')
    found: ChannelType[Any] | Build = pkgutil.resolve_name(targets[name])
    section = config.settings.channels[name]
    if not isinstance(found, ChannelType):
        return found(section, config)
    settings = validate(found.settings, section, "channels", name)
    for secret in found.secrets:
        config.redact.add(getattr(settings, secret) or "")
    return found.build(settings, context)


def made_from(name: str, config: Config) -> object:
    """While this stays equal, the service need not be built again. A plugin may read any variable."""
    own = {key: value for key, value in config.env.items() if key.lower().startswith((f"{name}_", *VARIABLES))}
    return config.settings.channels[name], own if name in BUILT_IN else config.env


@cache
def installed() -> dict[str, str]:
    """Every channel that could be enabled, and where it is declared."""
    from importlib.metadata import entry_points

    return {point.name: point.value for point in entry_points(group=ENTRY_POINTS)} | BUILT_IN


def _targets(names: Collection[str]) -> dict[str, str]:
    return BUILT_IN if all(name in BUILT_IN for name in names) else installed()
