"""Reminders and scheduled tasks."""

import asyncio
from dataclasses import fields
from typing import Any

from aiohttp import web
from pydantic import Field, model_validator
from typing_extensions import TypedDict

from symbiote.agent.gateways.schedule import AgentScheduleGateway
from symbiote.agent.runtime.agent import Agent
from symbiote.agent.session.session_ids import main_id
from symbiote.agent.session.store import opening
from symbiote.api.chat import agents_of, chosen_session
from symbiote.api.parsing import SessionId
from symbiote.api.routing import Routes
from symbiote.api.wire import OK, ONLY_AGENT, Ok, caller, use, within_token
from symbiote.config.load import Config
from symbiote.config.section import Section
from symbiote.core.errors import Forbidden, Invalid, NotFound
from symbiote.core.inbound import new_id
from symbiote.core.people import HTTP, Person
from symbiote.core.schedule import Asker, Plan, TaskView, When
from symbiote.core.task_templates import TEMPLATES, from_template
from symbiote.schedule.clock import Clock
from symbiote.schedule.local import iso, read_moment
from symbiote.schedule.tasks import Tasks
from symbiote.schedule.when import zone_of

routes = Routes(who="agent token")
SHOWN_ONLY = {"briefing", "schedule", "creator", "state", "nextRun", "runs", "permits", "untrusted"}


class WhenBody(Section):
    at: str | None = Field(
        default=None, description="Once, in ISO 8601. With everyDays or everyMinutes, the first run."
    )
    in_minutes: float | None = Field(default=None, description="In place of at.")
    cron: str | None = None
    time: str | None = Field(default=None, description="HH:MM: daily, unless days, dayOfMonth or everyDays is given.")
    days: tuple[str, ...] | None = Field(default=None, max_length=14)
    day_of_month: int | None = Field(default=None, description="In a month that is too short, its last day.")
    every_days: int | None = None
    every_minutes: int | None = None
    timezone: str | None = Field(default=None, description="By default, the owner's.")

    @property
    def when(self) -> When:
        return When(**{each.name: getattr(self, each.name) for each in fields(When)})


class TaskBody(WhenBody):
    id: str | None = Field(default=None, max_length=200, description="Names the request, as Idempotency-Key does.")
    template: str | None = Field(default=None, description="Start a new task from this ready-made one.")
    name: str | None = Field(default=None, max_length=100)
    text: str | None = Field(default=None, description="Delivered as it is.")
    prompt: str | None = Field(default=None, description="Given to the agent.")
    session_id: SessionId | None = Field(default=None, description="By default the main chat, or the home chat.")
    paused: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _as_shown(cls, value: dict[str, Any]) -> dict[str, Any]:
        """A task can be read, edited and sent back whole."""
        return {key: item for key, item in value.items() if key not in SHOWN_ONLY}

    @property
    def plan(self) -> Plan:
        plan = Plan(name=self.name, text=self.text, prompt=self.prompt, paused=self.paused, when=self.when)
        return from_template(self.template, plan) if self.template else plan


class PreviewBody(WhenBody):
    after: str | None = Field(default=None, description="By default, now.")
    count: int = Field(default=5, ge=1, le=1000)


class TaskList(TypedDict):
    tasks: list[TaskView]


class Runs(TypedDict):
    runs: list[str]


class TaskTemplate(TypedDict):
    id: str
    name: str | None
    prompt: str | None
    time: str | None


class TaskTemplates(TypedDict):
    templates: list[TaskTemplate]


@routes.get("/api/v1/tasks/templates")
async def templates(request: web.Request) -> TaskTemplates:
    """The ready-made tasks."""
    return {
        "templates": [
            {"id": key, "name": plan.name, "prompt": plan.prompt, "time": plan.when.time}
            for key, plan in TEMPLATES.items()
        ]
    }


@routes.get("/api/v1/tasks")
async def tasks(request: web.Request) -> TaskList:
    """List the caller's tasks, the soonest first, each with its last run."""
    found = use(request, Tasks).all(Asker(caller(request)))
    return {"tasks": [each for each in found if _in_reach(request, each.session_id)]}


@routes.post("/api/v1/tasks")
async def create(request: web.Request, body: TaskBody) -> TaskView:
    """Make a task. A request that is sent twice makes one."""
    person = _paced(request)
    if body.session_id is None and person.is_owner:
        session_id = _default_chat(request, is_reminder=body.text is not None)
    else:
        session_id = await chosen_session(body.session_id, request, request.get(ONLY_AGENT, ""))
    first = (await use(request, Agent).load(session_id)).state.first
    if (first.agent if first else "") not in agents_of(request):
        raise Forbidden(f"The session {session_id} is not with an agent that you can reach. Send it a message first.")
    if first and first.chat.shared and not person.is_owner:
        raise Invalid("A reminder for a group is set in that group.")
    # A task that was read, edited and posted as a new one still has its old id, so the plan counts too.
    name = request.headers.get("Idempotency-Key") or (f"{body.id} {body.session_id} {body.plan}" if body.id else "")
    request_id = f"{request.get(ONLY_AGENT, '')} {name}" if name else new_id()
    return await use(request, Tasks).create(person, session_id, body.plan, request_id, named=bool(name))


@routes.post("/api/v1/tasks/preview")
async def preview(request: web.Request, body: PreviewBody) -> Runs:
    """The runs that a schedule would have."""
    clock = use(request, Clock)
    _paced(request)
    zone = zone_of(body.when, clock.zone)
    after = clock.now() if body.after is None else read_moment(body.after, zone, "after")
    try:
        runs = await asyncio.to_thread(use(request, Tasks).preview, body.when, after, body.count)
        return {"runs": [iso(due, zone) for due in runs]}
    except (OverflowError, ValueError):
        raise Invalid("Those runs pass the year 9999. Ask for fewer.") from None


@routes.get("/api/v1/tasks/{id}")
async def task(request: web.Request) -> TaskView:
    """One task, with its recent runs."""
    return use(request, Tasks).get(Asker(caller(request)), _task_id(request))


@routes.put("/api/v1/tasks/{id}")
async def change(request: web.Request, body: TaskBody) -> TaskView:
    """Change what is given, and leave the rest."""
    asker, task_id = Asker(_paced(request)), _task_id(request)
    if body.template:
        raise Invalid("template: only a new task can start from one.")
    if body.session_id not in (None, use(request, Tasks).get(asker, task_id).session_id):
        raise Invalid("sessionId: a task stays in its chat. Make a new one for another.")
    return await use(request, Tasks).change(asker, task_id, body.plan)


@routes.post("/api/v1/tasks/{id}/run")
async def run(request: web.Request) -> TaskView:
    """Run it now. Its schedule stays as it is."""
    return await use(request, Tasks).run_now(Asker(_paced(request)), _task_id(request), new_id())


@routes.delete("/api/v1/tasks/{id}")
async def delete(request: web.Request) -> Ok:
    """Delete a task and the record of its runs."""
    await use(request, Tasks).delete(Asker(caller(request)), _task_id(request))
    return OK


def _default_chat(request: web.Request, is_reminder: bool) -> str:
    """The home chat. But a reminder does not follow the owner into whichever side chat of the console came last."""
    home = use(request, AgentScheduleGateway).home()[0]
    if is_reminder and home.chat.channel == HTTP and home.session_id != use(request, Config).settings.home_session:
        return main_id(use(request, Agent).sessions, caller(request))
    return home.session_id


def _task_id(request: web.Request) -> str:
    task_id, asker = request.match_info["id"], Asker(caller(request))
    if ONLY_AGENT in request and not _in_reach(request, use(request, Tasks).get(asker, task_id).session_id):
        raise NotFound(f"There is no task {task_id} with the agent {request[ONLY_AGENT]}.")
    return task_id


def _in_reach(request: web.Request, session_id: str) -> bool:
    if ONLY_AGENT not in request:
        return True
    first = opening(use(request, Agent).sessions.journal(session_id))
    return first is not None and within_token(request, first.agent)


def _paced(request: web.Request) -> Person:
    """What can lead to a message counts as one, so that tasks are no way around a guest's rate."""
    use(request, Agent).pace(caller(request))
    return caller(request)
