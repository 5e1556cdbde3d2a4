"""Tools and stores from other packages, each imported only if the settings name it."""

from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from symbiote.config.load import Config
from symbiote.config.section import is_enabled
from symbiote.core.errors import Invalid
from symbiote.core.tools import Tool
from symbiote.storage.stores import Store

ENTRY_POINTS = "symbiote.tools"

Build = Callable[[Mapping[str, Any], Config], Iterable[Tool | Store]]
"""Checks its own section, which comes without `enabled`, raising Invalid. It contacts nothing."""


class Plugins(dict[str, list[Tool | Store]]):
    """What each enabled plugin gives, by its name."""

    def __init__(self, config: Config, built: Mapping[str, list[Tool | Store]]) -> None:
        super().__init__()
        for name, section in config.settings.plugins.items():
            if is_enabled(section, "plugins", name):
                self[name] = built[name] if name in built else _build(name, section, config)
        self.tools = [each for parts in self.values() for each in parts if not isinstance(each, Store)]
        self.stores = [each for parts in self.values() for each in parts if isinstance(each, Store)]


def _build(name: str, section: Mapping[str, Any], config: Config) -> list[Tool | Store]:
    from importlib.metadata import entry_points

    points = entry_points(group=ENTRY_POINTS)
    if name not in points.names:
        nearest = get_close_matches(name.lower(), points.names, n=1, cutoff=0)
        hint = f' The nearest installed one is "{nearest[0]}".' if nearest else ""
        raise Invalid(f'plugins: "{name}" is not installed in the environment that holds Symbiote.{hint}')
    try:
        build: Build = points[name].load()
        parts = list(build({key: value for key, value in section.items() if key != "enabled"}, config))
        for part in parts:
            if not isinstance(part, Store):
                _ = part.spec  # A schema that cannot be made is met now, not in somebody's turn.
    except Invalid:
        raise
    except Exception as error:
        cause = config.redact(f"{type(error).__name__}: {error}")
        raise Invalid(f'plugins.{name} failed to load ({cause}). Mend it, or set "enabled": false.') from None
    return parts
