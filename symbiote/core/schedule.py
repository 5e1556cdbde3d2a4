"""What a task is to those who ask for one, and what the schedule needs of the agent."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

from symbiote.core.inbound import Inbound
from symbiote.core.people import Person

RunOutcome = Literal["running", "delivered", "answered", "silent", "repeated", "stopped", "failed"]


@dataclass(frozen=True, kw_only=True)
class When:
    at: str | None = None
    """ISO 8601. Beside `every_days` or `every_minutes`, it is the first run."""
    in_minutes: float | None = None
    cron: str | None = None
    time: str | None = None
    """Alone, it means daily."""
    days: tuple[str, ...] | None = None
    day_of_month: int | None = None
    every_days: int | None = None
    every_minutes: int | None = None
    timezone: str | None = None


@dataclass(frozen=True, kw_only=True)
class Plan:
    """A new task, or a change to one. What is None stays as it is."""

    name: str | None = None
    text: str | None = None
    prompt: str | None = None
    paused: bool | None = None
    when: When = field(default_factory=When)
    briefing: bool = False
    """Only a new task can be made one."""
    untrusted: bool = False
    source: str = ""
    """That of the call which gives the words."""


@dataclass(frozen=True)
class Asker:
    person: Person
    audience: str | None = None
    """In a chat, only the tasks of that chat's audience can be seen."""
    session_id: str = ""


@dataclass(frozen=True)
class PermitView:
    id: str
    what: str


@dataclass(frozen=True)
class RunView:
    due: str
    started: str
    late: bool
    outcome: RunOutcome
    detail: str
    session_id: str


@dataclass(frozen=True, kw_only=True)
class TaskView(When):
    id: str
    name: str
    text: str | None
    prompt: str | None
    briefing: bool
    schedule: str
    """In words."""
    session_id: str
    creator: str
    state: Literal["active", "paused", "done"]
    paused: bool
    next_run: str | None
    runs: list[RunView]
    """The newest first."""
    permits: list[PermitView]
    """What the owner has allowed for this task alone."""
    untrusted: bool


class Scheduler(Protocol):
    async def create(self, person: Person, session_id: str, plan: Plan, request_id: str) -> TaskView:
        """A repeated `request_id` makes no second task, and nor does the same plan again within two minutes."""

    def all(self, asker: Asker) -> list[TaskView]: ...

    def get(self, asker: Asker, task_id: str) -> TaskView: ...

    async def change(self, asker: Asker, task_id: str, plan: Plan) -> TaskView: ...

    async def run_now(self, asker: Asker, task_id: str, request_id: str) -> TaskView: ...

    async def delete(self, asker: Asker, task_id: str) -> None: ...


@dataclass(frozen=True)
class Result:
    outcome: RunOutcome
    text: str = ""
    """The answer, or the cause of a failure."""
    untrusted: bool = False


class ScheduleGateway(Protocol):
    """The agent, as the schedule sees it. A message handed over twice is taken once."""

    def address(self, person: Person, session_id: str) -> Inbound:
        """An empty message from this person to that chat. Raises Forbidden if they may not write there."""

    def home(self) -> tuple[Inbound, float]:
        """An empty message to the home chat, and when the owner last wrote there."""

    def unsaid(self, session_id: str, text: str, since: float) -> str:
        """The text without what the agent has sent to that chat from this time on."""

    async def post(self, message: Inbound) -> None:
        """Returns once it is on disk, however long that takes."""

    async def carry(self, message: Inbound) -> Result:
        """Post it, and wait until its outcome has reached the chat."""

    def answer(self, session_id: str, message_id: str) -> Result | None:
        """The outcome of an earlier message."""

    def permits(self, job: str) -> list[PermitView]: ...

    def revoke(self, job: str) -> None:
        """Take back all of a job's permits."""

    async def discard(self, job: str) -> None:
        """End and remove a job's session, with its permits."""
