"""What changing a setting needs to know of providers, channels and tools. Each is imported only when it is touched."""

from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel

from symbiote.config.editing import Catalog
from symbiote.config.keys import dotted, leaves, value_at
from symbiote.config.load import Config
from symbiote.config.section import is_enabled, validate
from symbiote.core.errors import Invalid


def _key_variable(kind: str) -> str | None:
    from symbiote.providers.table import ROWS

    return ROWS[kind].key_variable if kind in ROWS else None


def _channel_model(name: str) -> type[BaseModel] | None:
    from symbiote.channels.table import channel_types

    kind = channel_types([name]).get(name)
    return kind.settings if kind else None


def _check(config: Config, before: Any, written: Any) -> None:
    def touched(*key: str) -> bool:
        return bool(value_at(before, key) != value_at(written, key))

    if touched("provider") or touched("providers"):
        _check_providers(config)
    for name, section in config.settings.channels.items():
        if touched("channels", name):
            _check_channel(name, section)
    if touched("cron"):
        _check_heartbeat(config)
    if any(touched("tools", name) for name in ("enabled", "disabled", "ask", "allow", "grants")):
        _check_tools(config, {str(value) for _, value in leaves(before.get("tools"))})


def _check_providers(config: Config) -> None:
    """The key may be the next thing to be set."""
    from symbiote.providers.table import make_provider

    settings = config.settings
    for at, entry in enumerate([settings.provider] if settings.provider else settings.providers):
        try:
            make_provider(entry, {_key_variable(entry.type) or "": "later", **config.env})
        except Invalid as error:
            raise Invalid(f"{'provider' if settings.provider else f'providers[{at}]'}: {error}") from None


def _check_channel(name: str, section: dict[str, Any]) -> None:
    from symbiote.channels.table import installed

    if name not in installed():
        nearest = get_close_matches(name.lower(), list(installed()), n=1, cutoff=0)[0]
        raise Invalid(f'channels: unknown key "{name}". The nearest valid one is "{nearest}".')
    if is_enabled(section, "channels", name) and (model := _channel_model(name)):
        validate(model, section, "channels", name)


def _check_heartbeat(config: Config) -> None:
    from symbiote.daemon.wiring.schedule import check_heartbeat
    from symbiote.schedule.clock import Clock

    check_heartbeat(config.settings, Clock(config.settings.zone))


def _check_tools(config: Config, named_before: set[str]) -> None:
    from symbiote.tools.plugins import Plugins
    from symbiote.tools.registry import builtin_tools

    lists = config.settings.tools.model_dump(include={"enabled", "disabled", "ask", "allow", "grants"})
    known = {tool.name for tool in builtin_tools()}
    for key, name in leaves(lists, ("tools",)):
        if name and name not in known | named_before and "__" not in name:
            known |= {tool.name for tool in Plugins(config, {}).tools}
            if name not in known:
                nearest = get_close_matches(name.lower(), known, n=1, cutoff=0)[0]
                raise Invalid(f'{dotted(key[:-1])}: there is no tool "{name}". Nearest: {nearest}.')


CATALOG = Catalog(_key_variable, _channel_model, _check)
