"""Heartbeats: their rhythm, rules and state. All of it is the owner's."""

from dataclasses import replace
from typing import Any

from aiohttp import web
from pydantic import Field, model_validator

from symbiote.api.wire import answer, body, camel_fields, owner_only, use
from symbiote.channels.rooms import Rooms
from symbiote.config.section import Section
from symbiote.core.errors import Invalid
from symbiote.core.inbound import new_id
from symbiote.schedule.heartbeat import JOB
from symbiote.schedule.local import iso
from symbiote.schedule.pulse import DEFAULT, Pulse
from symbiote.schedule.rows import Rule
from symbiote.schedule.rules import TEMPLATES

routes = web.RouteTableDef()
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


@routes.get("/api/v1/heartbeat")
@routes.get("/api/v1/heartbeat/status")
async def status(request: web.Request) -> web.Response:
    """The next heartbeat, the present interval, and recent runs."""
    pulse = _pulse(request)
    runs = [(run, key) for key in (DEFAULT, *pulse.rules) for run in pulse.runs.of(f"{JOB}:{key}")]
    runs.sort(key=lambda each: -each[0].started)
    default = DEFAULT in pulse.next_runs and not pulse.cron
    return answer(
        {
            "enabled": pulse.config.enabled,
            "cron": pulse.cron,
            "checklistEmpty": not pulse.heartbeats.has_work(pulse.default_rule()),
            "everyMinutes": pulse.minutes() if default else None,
            "nextRun": _iso(pulse, min(pulse.next_runs.values(), default=None)),
            "runs": [{"rule": key, **_shown(pulse.runs.view(run))} for run, key in runs[:50]],
        }
    )


@routes.post("/api/v1/heartbeat/trigger")
async def trigger(request: web.Request) -> web.Response:
    """Run one heartbeat now, whatever the hour."""
    pulse, sent = _pulse(request), await body(request, TriggerBody)
    rule = pulse.rule(sent.rule) if sent.rule else pulse.default_rule()
    if not pulse.heartbeats.has_work(rule):
        return answer(
            {"started": False, "reason": "HEARTBEAT.md is empty or not UTF-8 text, so there is nothing to do."}
        )
    pulse.heartbeats.start(rule, pulse.runs.clock.now(), new_id())
    await pulse.runs.table.sync()
    return answer({"started": True, "sessionId": pulse.runs.of(f"{JOB}:{rule.key}")[0].session_id})


@routes.get("/api/v1/heartbeat/config")
async def config(request: web.Request) -> web.Response:
    """The default rhythm."""
    return answer(_shown(_pulse(request).config))


@routes.put("/api/v1/heartbeat/config")
async def configure(request: web.Request) -> web.Response:
    """Change what is given of the default rhythm."""
    pulse, sent = _pulse(request), await body(request, ConfigBody)
    await pulse.configure(replace(pulse.config, **sent.model_dump(by_alias=False, exclude_none=True)))
    return answer(_shown(pulse.config))


@routes.get("/api/v1/heartbeat/templates")
async def templates(request: web.Request) -> web.Response:
    """The ready-made rules."""
    return answer({"templates": [_rule(_pulse(request), each) for each in TEMPLATES.values()]})


@routes.get("/api/v1/heartbeat/rules")
async def rules(request: web.Request) -> web.Response:
    """List the rules."""
    return answer({"rules": [_rule(_pulse(request), each) for each in _pulse(request).rules.values()]})


@routes.post("/api/v1/heartbeat/rules")
async def add_rule(request: web.Request) -> web.Response:
    """Add a rule, from a template or from nothing."""
    return await _save(request, _pulse(request), Rule(new_id()[:10]))


@routes.put("/api/v1/heartbeat/rules/{id}")
async def change_rule(request: web.Request) -> web.Response:
    """Change what is given of a rule."""
    return await _save(request, _pulse(request), _pulse(request).rule(request.match_info["id"]))


@routes.delete("/api/v1/heartbeat/rules/{id}")
async def delete_rule(request: web.Request) -> web.Response:
    """Delete a rule."""
    await _pulse(request).delete(request.match_info["id"])
    return answer({"ok": True})


async def _save(request: web.Request, pulse: Pulse, rule: Rule) -> web.Response:
    sent = await body(request, RuleBody)
    if sent.template and sent.template not in TEMPLATES:
        raise Invalid(f"template must be one of {', '.join(TEMPLATES)}.")
    given = sent.model_dump(by_alias=False, exclude_none=True, exclude={"template"})
    rule = replace(TEMPLATES[sent.template] if sent.template else rule, key=rule.key, **given)
    use(request, Rooms).get(rule.room)
    await pulse.save(rule)
    return answer(_rule(pulse, pulse.rule(rule.key)))


def _pulse(request: web.Request) -> Pulse:
    owner_only(request)
    return use(request, Pulse)


def _rule(pulse: Pulse, rule: Rule) -> dict[str, object]:
    return {"id": rule.key, "name": rule.title, **_shown(rule), "nextRun": _iso(pulse, pulse.next_runs.get(rule.key))}


def _shown(row: object) -> dict[str, object]:
    return {key: value for key, value in camel_fields(row).items() if key not in ("key", "seq", "at", "title")}


def _iso(pulse: Pulse, seconds: float | None) -> str | None:
    return iso(seconds, pulse.runs.clock.zone) if seconds else None
