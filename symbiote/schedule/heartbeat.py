"""One heartbeat: what it is asked, and whether its answer reaches the owner."""

import re
from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile

from symbiote.core.rooms import to_room
from symbiote.core.schedule import Result
from symbiote.core.text import shorten
from symbiote.schedule.local import wall_time
from symbiote.schedule.rows import Rule, Run, Told
from symbiote.schedule.runs import MOST_FAILURES, Runs

JOB = "heartbeat"
DAY = 86400
CHECK = "Work through this checklist.\n{}"
QUIET = "Your answer goes to your owner. Unless something needs their attention, reply with exactly HEARTBEAT_OK."


class Heartbeats:
    def __init__(self, runs: Runs, checklist: Callable[[], str]) -> None:
        self.runs, self._table, self._gateway = runs, runs.table, runs.gateway
        self._checklist = checklist
        runs.finishers[JOB] = self._finish

    def has_work(self, rule: Rule) -> bool:
        return bool(rule.prompt or self._checklist())

    def start(self, rule: Rule, due: float, mark: str, keeps_quiet_hours: bool = False) -> None:
        """Each day is a thread of the rule's room, so no journal grows without end."""
        clock, job = self.runs.clock, f"{JOB}:{rule.key}"
        checklist = self._checklist() if rule.uses_checklist else ""
        lines = [rule.prompt, checklist and CHECK.format(checklist)]
        if not (rule.looks_back or rule.briefing):
            last = self._last_told(rule.key)
            lines += [QUIET, f"You have told them this already: {last.text}" if last and not last.untrusted else ""]
        day = f"{wall_time(clock.now(), clock.zone):%Y-%m-%d}"
        message = to_room(rule.room, day, "\n\n".join(filter(None, lines)), f"{job}:{mark}")
        message = replace(message, source="heartbeat", recall_since=clock.now() - DAY if rule.looks_back else None)
        if rule.briefing:
            message = replace(message, source="briefing", briefing=True)
        report = None if rule.looks_back else self._gateway.home()[0]
        self.runs.begin(job, due, message, report=report, keeps_quiet_hours=keeps_quiet_hours)

    async def _finish(self, run: Run, result: Result) -> Result:
        key = run.job.partition(":")[2]
        if result.outcome == "failed":
            ended = [each for each in self.runs.of(run.job) if each.outcome != "running"]
            if len(list(takewhile(lambda each: each.outcome == "failed", ended))) + 1 == MOST_FAILURES:
                text = f"The last {MOST_FAILURES} heartbeats failed. {shorten(result.text, 300)}"
                home = run.report or self._gateway.home()[0]
                await self._gateway.post(replace(home, id=run.key, text=text, untrusted=result.untrusted))
        if result.outcome != "answered" or not run.report:
            return result
        last, told = self._last_told(key), self._table.rows(Told).get(key)
        repeated = last and told and told.message_id != run.key and _gist(last.text) == _gist(result.text)
        if repeated and told and not (run.message and run.message.briefing):
            self._table.put(replace(told, last_seen=self.runs.clock.now()))
            return Result("repeated")
        if text := self._gateway.unsaid(run.report.session_id, result.text, run.started):
            report = replace(run.report, id=run.key, text=text, untrusted=result.untrusted, notice="heartbeat")
            await self._gateway.post(report)
        self._table.put(Told(key, run.session_id, run.key, self.runs.clock.now()))
        return result

    def _last_told(self, key: str) -> Result | None:
        """After a day and a half in which it did not come up, the same words are news again."""
        told = self._table.rows(Told).get(key)
        fresh = told and self.runs.clock.now() - told.last_seen < DAY * 1.5
        return self._gateway.answer(told.session_id, told.message_id) if told and fresh else None


def _gist(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold()) or [text]
