"""Builds what changes the settings while the daemon runs."""

from symbiote.agent.runtime.home_chat import HomeChat
from symbiote.agent.runtime.status import StatusMonitor
from symbiote.config.live import LiveSettings
from symbiote.config.load import Config
from symbiote.config.reload import Reloader
from symbiote.daemon.catalog import CATALOG
from symbiote.daemon.wiring.registry import ServiceRegistry


def add_settings(parts: ServiceRegistry, config: Config) -> None:
    live = LiveSettings(config, CATALOG, lambda: parts[Reloader], lambda text: parts.use(HomeChat).tell(text))
    parts.use(StatusMonitor).settings_problems = parts.add(live).problems
