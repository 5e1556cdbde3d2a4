"""Heartbeats: their rhythm, rules and state. All of it is the owner's."""

from dataclasses import dataclass, replace
from typing import Any, NotRequired

from aiohttp import web
from pydantic import Field, model_validator
from typing_extensions import TypedDict

from symbiote.api.routing import Routes
from symbiote.api.wire import OK, Ok, use
from symbiote.channels.rooms import Rooms
from symbiote.config.section import Section
from symbiote.core.errors import Invalid
from symbiote.core.inbound import new_id
from symbiote.core.schedule import RunView
from symbiote.schedule.heartbeat import JOB
from symbiote.schedule.local import iso
from symbiote.schedule.pulse import Pulse
from symbiote.schedule.quiet import DEFAULT
from symbiote.schedule.rows import PulseConfig, Rule
from symbiote.schedule.rules import TEMPLATES

routes = Routes()
WEEK = 7 * 24 * 60


class ConfigBody(Section):
    enabled: bool | None = Field(default=None, description="Whether the clock starts heartbeats at all.")
    every_minutes: int | None = Field(default=None, ge=1, le=WEEK)
    quiet_from: str | None = None
    quiet_until: str | None = None
    slow_when_away: bool | None = None


class RuleBody(Section):
    template: str | None = Field(default=None, description="Start from this ready-made rule.")
    title: str | None = Field(default=None, alias="name", max_length=100)
    days: tuple[str, ...] | None = Field(default=None, max_length=14)
    start: str | None = None
    end: str | None = None
    every_minutes: int | None = Field(default=None, ge=1, le=WEEK, description="It fires at 50 to 100% of this.")
    probability: float | None = Field(default=None, ge=0, le=1)
    prompt: str | None = Field(default=None, max_length=10_000, description="In place of the checklist.")
    with_checklist: bool | None = Field(default=None, description="Work through the checklist beside the prompt.")
    briefing: bool | None = Field(default=None, description="Give it the day's calendar, mail and reminders.")
    room: str | None = None
    looks_back: bool | None = Field(
        default=None, description="Show it the day's talk, and keep its answer in the room."
    )
    enabled: bool | None = None

    @model_validator(mode="before")
    @classmethod
    def _as_shown(cls, value: dict[str, Any]) -> dict[str, Any]:
        """A rule can be read, edited and sent back whole."""
        return {key: item for key, item in value.items() if key not in ("id", "nextRun")}


class TriggerBody(Section):
    rule: str | None = Field(default=None, description="By default, the checklist.")


@dataclass(frozen=True)
class HeartbeatRun(RunView):
    rule: str


class HeartbeatStatus(TypedDict):
    enabled: bool
    cron: str | None
    checklistEmpty: bool
    everyMinutes: float | None
    nextRun: str | None
    runs: list[HeartbeatRun]


class Triggered(TypedDict):
    started: bool
    sessionId: NotRequired[str]
    reason: NotRequired[str]


class Rhythm(TypedDict):
    enabled: bool
    everyMinutes: int
    quietFrom: str
    quietUntil: str
    slowWhenAway: bool


class RuleView(TypedDict):
    id: str
    name: str
    days: tuple[str, ...]
    start: str
    end: str
    everyMinutes: int
    probability: float
    prompt: str
    withChecklist: bool
    briefing: bool
    room: str
    looksBack: bool
    enabled: bool
    nextRun: str | None


class Rules(TypedDict):
    rules: list[RuleView]


class Templates(TypedDict):
    templates: list[RuleView]


@routes.get("/api/v1/heartbeat")
@routes.get("/api/v1/heartbeat/status")
async def status(request: web.Request) -> HeartbeatStatus:
    """The next heartbeat, the present interval, and recent runs."""
    pulse = use(request, Pulse)
    runs = [(run, key) for key in (DEFAULT, *pulse.rules) for run in pulse.runs.of(f"{JOB}:{key}")]
    runs.sort(key=lambda each: -each[0].started)
    default = DEFAULT in pulse.next_runs and not pulse.cron
    return {
        "enabled": pulse.config.enabled,
        "cron": pulse.cron,
        "checklistEmpty": not pulse.heartbeats.has_work(pulse.default_rule()),
        "everyMinutes": pulse.minutes() if default else None,
        "nextRun": _iso(pulse, min(pulse.next_runs.values(), default=None)),
        "runs": [HeartbeatRun(**vars(pulse.runs.view(run)), rule=key) for run, key in runs[:50]],
    }


@routes.post("/api/v1/heartbeat/trigger")
async def trigger(request: web.Request, body: TriggerBody) -> Triggered:
    """Run one heartbeat now, whatever the hour."""
    pulse = use(request, Pulse)
    rule = pulse.rule(body.rule) if body.rule else pulse.default_rule()
    if not pulse.heartbeats.has_work(rule):
        return {"started": False, "reason": "HEARTBEAT.md is empty or not text, so there is nothing to do."}
    pulse.heartbeats.start(rule, pulse.runs.clock.now(), new_id())
    await pulse.runs.table.sync()
    return {"started": True, "sessionId": pulse.runs.of(f"{JOB}:{rule.key}")[0].session_id}


@routes.get("/api/v1/heartbeat/config")
async def config(request: web.Request) -> Rhythm:
    """The default rhythm."""
    return _rhythm(use(request, Pulse).config)


@routes.put("/api/v1/heartbeat/config")
async def configure(request: web.Request, body: ConfigBody) -> Rhythm:
    """Change what is given of the default rhythm."""
    pulse = use(request, Pulse)
    await pulse.configure(replace(pulse.config, **body.model_dump(by_alias=False, exclude_none=True)))
    return _rhythm(pulse.config)


@routes.get("/api/v1/heartbeat/templates")
async def templates(request: web.Request) -> Templates:
    """The ready-made rules."""
    return {"templates": [_rule(use(request, Pulse), each) for each in TEMPLATES.values()]}


@routes.get("/api/v1/heartbeat/rules")
async def rules(request: web.Request) -> Rules:
    """List the rules."""
    return {"rules": [_rule(use(request, Pulse), each) for each in use(request, Pulse).rules.values()]}


@routes.post("/api/v1/heartbeat/rules")
async def add_rule(request: web.Request, body: RuleBody) -> RuleView:
    """Add a rule, from a template or from nothing."""
    return await _save(request, body, Rule(new_id()[:10]))


@routes.put("/api/v1/heartbeat/rules/{id}")
async def change_rule(request: web.Request, body: RuleBody) -> RuleView:
    """Change what is given of a rule."""
    return await _save(request, body, use(request, Pulse).rule(request.match_info["id"]))


@routes.delete("/api/v1/heartbeat/rules/{id}")
async def delete_rule(request: web.Request) -> Ok:
    """Delete a rule."""
    await use(request, Pulse).delete(request.match_info["id"])
    return OK


async def _save(request: web.Request, sent: RuleBody, rule: Rule) -> RuleView:
    pulse = use(request, Pulse)
    if sent.template and sent.template not in TEMPLATES:
        raise Invalid(f"template must be one of {', '.join(TEMPLATES)}.")
    given = sent.model_dump(by_alias=False, exclude_none=True, exclude={"template"})
    if sent.template and sent.prompt:  # The caller's own prompt stands in place of the checklist.
        given.setdefault("with_checklist", False)
    rule = replace(TEMPLATES[sent.template] if sent.template else rule, key=rule.key, **given)
    use(request, Rooms).get(rule.room)
    await pulse.save(rule)
    return _rule(pulse, pulse.rule(rule.key))


def _rule(pulse: Pulse, rule: Rule) -> RuleView:
    return {
        "id": rule.key,
        "name": rule.title,
        "days": rule.days,
        "start": rule.start,
        "end": rule.end,
        "everyMinutes": rule.every_minutes,
        "probability": rule.probability,
        "prompt": rule.prompt,
        "withChecklist": rule.with_checklist,
        "briefing": rule.briefing,
        "room": rule.room,
        "looksBack": rule.looks_back,
        "enabled": rule.enabled,
        "nextRun": _iso(pulse, pulse.next_runs.get(rule.key)),
    }


def _rhythm(row: PulseConfig) -> Rhythm:
    return {
        "enabled": row.enabled,
        "everyMinutes": row.every_minutes,
        "quietFrom": row.quiet_from,
        "quietUntil": row.quiet_until,
        "slowWhenAway": row.slow_when_away,
    }


def _iso(pulse: Pulse, seconds: float | None) -> str | None:
    return iso(seconds, pulse.runs.clock.zone) if seconds else None
