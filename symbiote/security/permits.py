"""Why a call is held, and what the owner has allowed already."""

import re
from collections.abc import Container
from dataclasses import dataclass, field
from typing import Literal

MANY_LINKS, SOME_LINKS, FEW_LINKS = 50, 15, 6
HOST, COMMANDS_TO, LOGIN_AT, SECRET = "host ", "commands to ", "login at ", "secret "
SIMPLE_COMMAND = re.compile(r"[^;&|`$<>(){}\\\n\r]+")
CHANGE_FOLDER = re.compile(r"\A\s*cd +[\w./-]+ *&&")
PREFIX = re.compile(r"\s*([\w./-]+(?: [a-z][a-z-]*(?= |$))?)(?= |$)")


@dataclass(frozen=True)
class Concern:
    reason: str
    permit: str = ""
    """What the owner would allow by widening the approval, such as "host example.org". Empty if it cannot widen."""
    lasts: Literal["call", "turn", "chat"] = "call"
    """What one plain approval covers."""
    taint: bool = True
    """The same call from a clean request would be free."""
    wider: tuple[str, ...] = ()
    """Other permits that cover it."""

    def covered_by(self, permits: Container[str]) -> bool:
        return any(each in permits for each in (self.permit, *self.wider) if each)


@dataclass
class LinkBudget:
    """Shared by a turn, its sub-agents, and the turns that their results begin."""

    followed: int = 0
    last: int = MANY_LINKS
    """How many may have been followed before the owner is asked."""


@dataclass
class TurnGrants:
    """What holds until a turn ends. A restart loses it, and then the owner is asked again."""

    links: LinkBudget
    permits: set[str] = field(default_factory=set)


@dataclass(frozen=True, kw_only=True)
class Standing:
    """What the policy needs to know of the turn that makes a call."""

    links: Container[str]
    """The URLs that the model did not compose."""
    links_left: int
    named: frozenset[str]
    """The hosts that stand in this turn's own words."""
    granted: frozenset[str]
    """The permits that hold for this turn."""
    job_session: str = ""
    """For a sub-agent of a run, the session that holds the job's permits."""


def command_permit(command: str, kind: str) -> str:
    """The program and its subcommand. A command line that could run a second program has no prefix."""
    command = CHANGE_FOLDER.sub("", command)  # It does no more than `workdir`.
    prefix = PREFIX.match(command) if SIMPLE_COMMAND.fullmatch(command) else None
    return f"{kind} {prefix[1]}" if prefix else ""


def subjects(permits: set[str], kind: str) -> list[str]:
    """What the permits of one kind are for."""
    return sorted(permit.removeprefix(kind) for permit in permits if permit.startswith(kind))
