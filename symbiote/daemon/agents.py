"""Loads the agents that the settings name."""

import copy
import importlib
import importlib.util
import sys
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from symbiote.config.agents import AgentSettings
from symbiote.config.load import Config
from symbiote.core.agents import Definition
from symbiote.core.errors import Invalid, SymbioteError
from symbiote.security.workspace import Workspace


def configured_agents(config: Config, workspace: Workspace) -> list[Definition]:
    return [load_agent(name, each, config, workspace) for name, each in config.settings.agents.items()]


def load_agent(name: str, settings: AgentSettings, config: Config, workspace: Workspace) -> Definition:
    if not settings.module:
        from symbiote.agent.workers.agent import (
            RemoteAgent,  # A daemon with no worker does not pay for the wire's types.
        )

        return RemoteAgent(name, settings, config.proxies)
    where, _, attribute = settings.module.rpartition(":")
    try:
        module = _file(name, where, config, workspace) if where.endswith(".py") else importlib.import_module(where)
        found = getattr(module, attribute)
    except Exception as error:
        cause = config.redact(str(error) if isinstance(error, Invalid) else f"{type(error).__name__}: {error}")
        raise Invalid(f"agents.{name}: {settings.module} did not load. {cause}") from None
    if not isinstance(found, Definition):
        raise Invalid(f"agents.{name}: {settings.module} is a {type(found).__name__}, not a symbiote.Agent.")
    found = copy.copy(found)
    found.name = name
    return found


def _file(name: str, where: str, config: Config, workspace: Workspace) -> ModuleType:
    path = (config.path.parent / Path(where).expanduser()).resolve()
    with suppress(SymbioteError):
        workspace.resolve(path)
        raise PermissionError("The model can write there, and this code runs outside the sandbox. Move the file.")
    spec = importlib.util.spec_from_file_location(f"symbiote_agent_{name}", path)
    assert spec and spec.loader
    sys.modules[spec.name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
