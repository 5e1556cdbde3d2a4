"""Reads what the daemon's watchdog logged."""

import re
from pathlib import Path

from symbiote.config.home import Home
from symbiote.daemon.watchdog import STALLED

_STALL = re.compile(rf"^\S+ \S+ WARNING ({STALLED}.*(?:\n .*)*)", re.MULTILINE)


def stalls(home: Path) -> list[str]:
    """Each stall of the event loop in this home's log, with its stack, oldest first."""
    logs = sorted(Home(home).logs.glob("symbiote.log*"), reverse=True)
    return [stall for path in logs for stall in _STALL.findall(path.read_text(encoding="utf-8", errors="replace"))]


def fail_on_stall(home: Path) -> None:
    if found := stalls(home):
        raise AssertionError("\n\n".join(found))
