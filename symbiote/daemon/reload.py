"""Puts new settings into effect: every step is prepared first, and then all are applied with no await between."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from pydantic.alias_generators import to_snake

from symbiote.config.load import Config
from symbiote.config.reload import RESTART_ONLY
from symbiote.daemon.connections import Connections
from symbiote.daemon.following import parts, providers, services, tools
from symbiote.daemon.following.change import Apply, Change
from symbiote.daemon.wiring.registry import ServiceRegistry

ENV = ".env"
STEPS: dict[Callable[[Change], Apply], tuple[str, ...]] = {
    providers.chain: ("provider", "providers", ENV),
    providers.budget: ("budget", "guests.budgetShare", "provider", "providers"),
    services.channels: ("channels", "voice.reply", ENV),
    services.peers: ("ipc", "sessions.maxConcurrent"),
    services.servers: ("mcpServers", ENV),
    services.mail: ("mail",),
    services.calendars: ("calendars", "timezone"),
    tools.folders: ("tools.folders", "timezone"),
    tools.rules: ("tools", "search", ENV),
    tools.browser: ("browser", "tools.allowedDomains", "tools.blockedDomains", "tools.allowPrivateHosts"),
    tools.plugins: ("plugins", ENV),
    tools.toolbox: ("tools", "plugins", "mcpServers", "mail", "calendars", "agents", ENV),
    parts.prompt: ("name", "timezone", "tools", "mail", "calendars"),
    parts.sessions: ("sessions", "guests.messagesPerMinute", "homeSession", "contacts"),
    parts.memory: ("memory.recallTokens", "memory.reflect", "memory.semantic"),
    parts.voice: ("voice",),
    parts.schedule: ("timezone", "cron"),
    parts.guard: ("publicUrl", "ipc", "guests.messagesPerMinute", ENV),
}
"""Each step, in order, with the keys whose change calls for it."""
READ_ON_USE = ("webOrigins",)


@dataclass
class Reload:
    parts: ServiceRegistry

    def __post_init__(self) -> None:
        self._config = self.parts.use(Config)
        self._started_with = {key: _value(self._config, key) for key in RESTART_ONLY}

    async def prepare(self, new: Config) -> "Plan":
        change = Change(self.parts, self._config, self._config.staged(new))
        steps = [
            step(change)
            for step, keys in STEPS.items()
            if any(_value(self._config, key) != _value(new, key) for key in keys)
        ]
        return Plan(change, steps, [key for key, value in self._started_with.items() if _value(new, key) != value])


@dataclass
class Plan:
    change: Change
    steps: list[Apply]
    restart_needed: list[str]

    async def apply(self) -> None:
        use = self.change.parts.use
        use(Config).adopt(self.change.new)
        for step in self.steps:
            step()
        use(Connections).follow()


def _value(config: Config, key: str) -> object:
    if key == "storage.schema":  # pydantic keeps that name for itself.
        return config.settings.storage.schema_name
    return config.env if key == ENV else reduce(getattr, map(to_snake, key.split(".")), config.settings)
