"""What a step is given."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from symbiote.config.load import Config
from symbiote.daemon.wiring.registry import ServiceRegistry

T = TypeVar("T")
Apply = Callable[[], None]
"""It neither fails nor waits."""


@dataclass
class Change:
    parts: ServiceRegistry
    old: Config
    """Only while the steps are prepared."""
    new: Config
    _built: dict[type, Any] = field(default_factory=dict)

    def stage(self, part: T) -> T:
        """Show a part that is not in effect yet to the steps that come later."""
        self._built[type(part)] = part
        return part

    def coming(self, kind: type[T]) -> T:
        """The part as it will be."""
        part: T = self._built.get(kind, self.parts[kind])
        return part
