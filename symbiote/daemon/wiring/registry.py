"""The daemon's parts, by type."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from symbiote.core.agents import Definition
from symbiote.core.tools import Tool

T = TypeVar("T")


@dataclass(frozen=True)
class Given:
    """What a program that embeds the daemon adds to the settings."""

    tools: Sequence[Tool]
    agents: Sequence[Definition]


class ServiceRegistry(dict[type, Any]):
    """Every part by its type, and by the Protocols that lower layers know it by."""

    _sealed = False

    def add(self, part: T, *protocols: type) -> T:
        for kind in type(part), *protocols:
            self[kind] = part
        return part

    def seal(self) -> None:
        """The wiring is done. Those who hold the registry can count on its parts."""
        self._sealed = True

    def __setitem__(self, kind: type, part: Any) -> None:
        if self._sealed:
            raise TypeError(f"{kind.__name__} comes too late: the daemon's parts are built once, in wire().")
        super().__setitem__(kind, part)

    def renew(self, kind: type, part: object | None) -> None:
        """Replace or remove a part after the wiring. Only for one that is looked up each time it is used."""
        if part is None:
            self.pop(kind, None)
        else:
            super().__setitem__(kind, part)

    def use(self, kind: type[T]) -> T:
        part: T = self[kind]
        return part
