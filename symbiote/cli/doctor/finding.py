"""What a check looks at, and what it says."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from symbiote.config.home import Home
from symbiote.config.load import Config, load
from symbiote.daemon.instance import Instance, running


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "warning", "wrong"]
    text: str
    cure: str = ""


def ok(text: str) -> Finding:
    return Finding("ok", text)


def warning(text: str, cure: str) -> Finding:
    return Finding("warning", text, cure)


def wrong(text: str, cure: str) -> Finding:
    return Finding("wrong", text, cure)


@dataclass
class Patient:
    home: Home
    config: Config | None = None
    """Known once the settings have loaded."""

    @cached_property
    def instance(self) -> Instance | None:
        return running(self.home)

    def load(self) -> Config:
        """Read the settings that the running daemon was given, or else the usual ones."""
        named = self.instance and self.instance.launch.config
        self.config = load(self.home, Path(named) if named else None)
        return self.config

    def redact(self, text: str) -> str:
        return self.config.redact(text) if self.config else text


def with_config(check: Callable[[Config], Iterator[Finding]]) -> Callable[[Patient], Iterator[Finding]]:
    """For a check that has nothing to say until the settings load."""
    return lambda patient: check(patient.config) if patient.config else iter(())
