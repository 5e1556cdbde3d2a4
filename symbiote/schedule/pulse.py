"""When heartbeats happen: by the default rhythm, by a cron line, or by rules."""

import random
from dataclasses import dataclass, replace
from functools import partial

from symbiote.core.errors import Busy, NotFound
from symbiote.core.schedule import When
from symbiote.core.text import shorten
from symbiote.schedule.clock import SET_BACK
from symbiote.schedule.heartbeat import JOB, Heartbeats
from symbiote.schedule.local import read_time
from symbiote.schedule.quiet import DEFAULT, pulse_config, quiet_until
from symbiote.schedule.rows import Beat, PulseConfig, Rule
from symbiote.schedule.rules import checked_rule, next_beat, window
from symbiote.schedule.when import checked, next_run

AWAY = ((24 * 3600, 360), (4 * 3600, 120))
"""After so many seconds without a word from the owner, the minutes between default heartbeats."""
MOST_RULES = 100


@dataclass
class Pulse:
    heartbeats: Heartbeats
    cron: str | None
    chance: random.Random

    def __post_init__(self) -> None:
        self.runs = self.heartbeats.runs
        self._table, self._clock = self.runs.table, self.runs.clock
        self.follow(self.cron)
        self._clock.planners.append(self._plan)

    def follow(self, cron: str | None) -> None:
        self._when = checked(When(cron=cron), self._clock.now(), self._clock.zone) if cron else None
        self.cron = cron

    @property
    def config(self) -> PulseConfig:
        return pulse_config(self._table)

    @property
    def rules(self) -> dict[str, Rule]:
        return self._table.rows(Rule)

    @property
    def next_runs(self) -> dict[str, float]:
        return {key: beat.next_run for key, beat in self._table.rows(Beat).items()}

    def rule(self, key: str) -> Rule:
        if key not in self.rules:
            raise NotFound(f"There is no heartbeat rule {shorten(key, 40)}.")
        return self.rules[key]

    def minutes(self) -> int:
        """Between default heartbeats, as things stand."""
        away = self._clock.now() - self.runs.gateway.home()[1] if self.config.slow_when_away else 0
        return max(self.config.every_minutes, next((minutes for after, minutes in AWAY if away >= after), 0))

    async def configure(self, config: PulseConfig) -> None:
        start, end = read_time(config.quiet_from, "quietFrom"), read_time(config.quiet_until, "quietUntil")
        if until := quiet_until(self._table, self._clock, self._clock.now()):  # What was put off is planned anew.
            self._table.remove(Beat, *(key for key, due in self.next_runs.items() if due == until))
        self._table.put(replace(config, quiet_from=f"{start:%H:%M}", quiet_until=f"{end:%H:%M}"))
        await self._replan()

    async def save(self, rule: Rule) -> None:
        if rule.key not in self.rules and len(self.rules) >= MOST_RULES:
            raise Busy(f"The limit is {MOST_RULES} rules. Delete one first.")
        self._table.put(checked_rule(rule))
        await self._replan()

    async def delete(self, key: str) -> None:
        self._table.remove(Rule, self.rule(key).key)
        self.runs.drop(f"{JOB}:{key}", has_session=False)
        await self._replan()

    def default_rule(self) -> Rule:
        config = self.config
        return Rule(DEFAULT, start=config.quiet_until, end=config.quiet_from, every_minutes=config.every_minutes)

    def _active(self) -> dict[str, Rule]:
        """A rule that works through the checklist takes the default rhythm's place."""
        rules = {key: rule for key, rule in self.rules.items() if rule.enabled}
        if self._when or not any(rule.uses_checklist for rule in rules.values()):
            rules[DEFAULT] = self.default_rule()
        return rules if self.config.enabled else {}

    async def _replan(self) -> None:
        self._plan()
        await self._table.sync()

    def _plan(self) -> None:
        active, beats = self._active(), self._table.rows(Beat)
        for key in beats.keys() - active.keys():
            self._table.remove(Beat, key)
            self._clock.clear(f"{JOB}:{key}")
        for key, rule in active.items():
            beat = beats.get(key)
            if not beat or beat.terms != self._terms(rule) or beat.planned > self._clock.now() + SET_BACK:
                self._table.put(self._next(rule, first=True))
            self._arm(key)

    def _arm(self, key: str) -> None:
        self._clock.set(f"{JOB}:{key}", self._table.rows(Beat)[key].next_run, partial(self._ring, key))

    def _terms(self, rule: Rule) -> str:
        cron = self.cron if rule.key == DEFAULT else ""
        return f"{','.join(rule.days)} {rule.start} {rule.end} {rule.every_minutes} {self._clock.zone} {cron}"

    def _next(self, rule: Rule, first: bool = False) -> Beat:
        now, zone, default = self._clock.now(), self._clock.zone, rule.key == DEFAULT
        by_cron = next_run(self._when, now, zone) if default and self._when else None
        due = by_cron or next_beat(rule, now, zone, None if default else self.chance, first)
        return Beat(rule.key, due, now, self._terms(rule))

    def _ring(self, key: str) -> None:
        rule, due = self._active()[key], self._table.rows(Beat)[key].next_run
        now, fires = self._clock.now(), not self.runs.running(f"{JOB}:{key}")
        by_cron = key == DEFAULT and self._when
        opens, closes = window(rule, now, self._clock.zone)
        closed = not by_cron and opens > now
        speaks = key != DEFAULT and not (rule.looks_back or rule.briefing)
        until = quiet_until(self._table, self._clock, now) if speaks and not closed else None
        # A window that lies wholly in the quiet hours would never have its turn, so its run waits for their end.
        if until and (closes > until or quiet_until(self._table, self._clock, opens) != until):
            self._table.put(replace(self._table.rows(Beat)[key], next_run=until))
            self._arm(key)
            return
        if fires and not closed and self.heartbeats.has_work(rule) and (by_cron or self._wanted(rule, now)):
            self.heartbeats.start(rule, due, f"{due:.0f}", keeps_quiet_hours=bool(until))
        self._table.put(self._next(rule, first=closed))
        self._arm(key)

    def _wanted(self, rule: Rule, now: float) -> bool:
        """The default rhythm slows by leaving beats out, so it is back to speed as soon as the owner is."""
        if rule.key != DEFAULT:
            return self.chance.random() < rule.probability
        last = max((run.started for run in self.runs.of(f"{JOB}:{DEFAULT}") if run.started <= now), default=0)
        return now - last >= (self.minutes() - rule.every_minutes / 2) * 60
