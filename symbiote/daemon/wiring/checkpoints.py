"""Builds the checkpoints."""

from symbiote.agent.runtime.agent import Agent
from symbiote.daemon.wiring.registry import ServiceRegistry
from symbiote.security.checkpoints import Checkpoints
from symbiote.security.checkpoints.labels import SavedLabels
from symbiote.security.mirror import Mirror
from symbiote.security.workspace import Workspace
from symbiote.storage.interface import Storage
from symbiote.storage.system import System
from symbiote.tools.processes import Processes


def add_checkpoints(parts: ServiceRegistry) -> None:
    use = parts.use
    parts.add(
        Checkpoints(
            use(Storage).local.derived("checkpoints"),  # A backup holds the workspace itself, and needs no second copy.
            use(Workspace),
            SavedLabels(use(System)),
            background=lambda session_id: use(Processes).background(session_id).values(),
            is_private=lambda session_id: use(Agent).session(session_id).private,
            changed=use(Mirror).save,
        )
    )
