"""The schedule's journal and its tables."""

from dataclasses import dataclass
from typing import Protocol

from symbiote.core.inbound import Inbound
from symbiote.core.schedule import RunOutcome, When
from symbiote.storage.interface import Row, Storage, Table


@dataclass
class Task(Row, name="task"):
    message: Inbound
    """What each run sends: a notice, or a prompt. Its sender is the creator, whose rights it has."""
    when: When
    title: str
    next_run: float | None
    planned: float
    zone: str
    """With `planned`, what the clock said when the next run was worked out."""
    paused: bool = False
    failures: int = 0
    reached: float | None = None
    """What `planned` was when the clock was set back. No run up to then is owed."""
    sources: tuple[str, ...] = ()
    """The call that last gave its words."""
    request: str = ""
    """A digest of the request that made it, until it is changed."""


@dataclass
class Run(Row, name="run"):
    """Written before anything is sent. The key is also the message's id, so sending it again starts nothing."""

    job: str
    due: float
    started: float
    late: bool
    session_id: str
    message: Inbound | None
    report: Inbound | None = None
    """Where a heartbeat's answer goes."""
    outcome: RunOutcome = "running"
    detail: str = ""
    keeps_quiet_hours: bool = False


@dataclass
class Delivery(Row, name="delivery"):
    """A job has taken this delivery. The key is the job's name and a digest of the delivery's id."""

    came: float


@dataclass
class Dropped(Row, name="dropped"):
    """A job that is gone, and whose session has yet to follow."""


@dataclass
class Rule(Row, name="rule"):
    title: str = ""
    days: tuple[str, ...] = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
    start: str = "08:00"
    end: str = "23:00"
    every_minutes: int = 60
    probability: float = 1
    prompt: str = ""
    """In place of the checklist, or with `with_checklist` beside it."""
    with_checklist: bool = False
    room: str = "heartbeat-log"
    looks_back: bool = False
    """It is shown the day's talk, and its answer stays in the room."""
    briefing: bool = False
    """It is given the day's facts, and its answer is sent at any hour, even if it is the same as the last."""
    enabled: bool = True

    @property
    def uses_checklist(self) -> bool:
        return self.with_checklist or not self.prompt


@dataclass
class PulseConfig(Row, name="pulse"):
    enabled: bool = True
    every_minutes: int = 30
    quiet_from: str = "23:00"
    quiet_until: str = "08:00"
    slow_when_away: bool = True


@dataclass
class Beat(Row, name="beat"):
    """A rule's next heartbeat, and the terms on which it was planned."""

    next_run: float
    planned: float
    terms: str


@dataclass
class Told(Row, name="told"):
    """Points to the last thing that a heartbeat told the owner. With no copy here, forgetting needs no rewrite."""

    session_id: str
    message_id: str
    last_seen: float


class Timetable(Table, Protocol):
    """The table of these rows, as a type to ask the daemon for."""


def open_timetable(storage: Storage) -> Timetable:
    return storage.table("schedule")
