"""Builds every part and hands each what it needs. Nothing here touches a journal or the network."""

from collections.abc import Sequence

from symbiote.api.guard import Guard
from symbiote.config.load import Config
from symbiote.core.agents import Definition
from symbiote.core.models import Models
from symbiote.core.tools import Tool
from symbiote.daemon.forgettings import Forgettings
from symbiote.daemon.wiring.agent import add_agent, add_models, add_named_agents
from symbiote.daemon.wiring.channels import add_channels
from symbiote.daemon.wiring.checkpoints import add_checkpoints
from symbiote.daemon.wiring.notices import add_notices
from symbiote.daemon.wiring.registry import Given, ServiceRegistry
from symbiote.daemon.wiring.schedule import add_schedule
from symbiote.daemon.wiring.secrets import add_secrets
from symbiote.daemon.wiring.settings import add_settings
from symbiote.daemon.wiring.storage import add_storage
from symbiote.daemon.wiring.tools import add_tools
from symbiote.security.people import People
from symbiote.storage.interface import Storage
from symbiote.storage.stores import Stores


def wire(
    config: Config, models: Models | None, tools: Sequence[Tool], agents: Sequence[Definition] = ()
) -> ServiceRegistry:
    parts = ServiceRegistry({Config: config, Given: Given(tools, agents)})
    add_storage(parts, config)
    add_models(parts, config, models)
    add_tools(parts, config, tools)
    add_secrets(parts, config)
    add_checkpoints(parts)
    add_channels(parts, config)
    add_named_agents(parts, config)
    add_agent(parts, config)
    add_schedule(parts, config)
    parts.add(Guard(config, parts.use(People), parts.use(Storage)))
    add_settings(parts, config)
    add_notices(parts)
    if config.settings.storage.url:
        parts.use(Stores).append(Forgettings(config, parts.use(Storage)))
    parts.seal()
    return parts
