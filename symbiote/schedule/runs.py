"""Carries each run from its first note to its outcome, across any number of restarts."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import cached_property
from weakref import WeakValueDictionary

from symbiote.core.errors import Busy, StorageError
from symbiote.core.inbound import Inbound
from symbiote.core.memory import FORGOTTEN
from symbiote.core.schedule import Result, RunView, ScheduleGateway
from symbiote.core.text import shorten
from symbiote.schedule.clock import GLANCE, LATE, Clock
from symbiote.schedule.local import iso, wall_time
from symbiote.schedule.quiet import quiet_until
from symbiote.schedule.rows import Dropped, Run, Timetable
from symbiote.storage.interface import Removed, Row

log = logging.getLogger(__name__)

KEPT, MOST_RUNNING, MOST_FAILURES = 20, 5, 5
QUIET_GLANCE = 60.0  # The owner may move the quiet hours meanwhile.
Finisher = Callable[[Run, Result], Awaitable[Result]]


class Runs:
    def __init__(self, table: Timetable, clock: Clock, gateway: ScheduleGateway) -> None:
        self.table, self.clock, self.gateway = table, clock, gateway
        self.finishers: dict[str, Finisher] = {}
        """By the first part of a job's name. After a crash, one may be called again for the same run."""
        self.afterwards: dict[str, Callable[[Run], Sequence[Row]]] = {}
        """The rows that are written together with the outcome."""
        self.working: dict[str, asyncio.Task[None]] = {}
        self._queues: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()
        self._discarding: dict[str, asyncio.Task[None]] = {}
        clock.planners += [self._resume, self._resume_drops]

    def of(self, job: str) -> list[Run]:
        """The newest first."""
        rows = self.table.rows(Run)
        return [rows[key] for key in reversed(self._keys.get(job, ()))]

    def running(self, job: str) -> int:
        return sum(run.outcome == "running" for run in self.of(job))

    def begin(
        self,
        job: str,
        due: float,
        message: Inbound,
        *also: Row,
        report: Inbound | None = None,
        most: int = MOST_RUNNING,
        keeps_quiet_hours: bool = False,
    ) -> None:
        """The run is written first, so that a torn write cannot move a job on without it."""
        if message.id in self.table.rows(Run):
            return self.table.put(*also) if also else None
        if self.running(job) >= most:
            raise Busy(f"{most} runs are under way already. Wait for them to end.")
        keys, late = self._keys[job], self.clock.is_late(due)
        chat = message.job.reports_to if message.job else message.session_id
        run = Run(
            message.id, job, due, self.clock.now(), late, chat, message, report, keeps_quiet_hours=keeps_quiet_hours
        )
        self.table.put(run, *also)
        keys.append(message.id)
        return self._resume(self.of(job)[::-1])

    def drop(self, job: str, has_session: bool = True) -> None:
        """A run that has not reached its chat yet never will."""
        keys = self._keys.get(job, [])
        if has_session:
            self.table.put(Dropped(job))
        self.table.remove(Run, *keys)
        self._keys.pop(job, None)
        for key in keys:
            if key in self.working:
                self.working[key].cancel()
        self._resume_drops()

    async def dropped(self) -> None:
        """Wait until the sessions of dropped jobs are gone."""
        if self._discarding:
            await asyncio.wait(self._discarding.values())

    def view(self, run: Run) -> RunView:
        due, started = (iso(each, self.clock.zone) for each in (run.due, run.started))
        return RunView(due, started, run.late, run.outcome, run.detail, run.session_id)

    async def close(self) -> None:
        tasks = [*self.working.values(), *self._discarding.values()]
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    @cached_property
    def _keys(self) -> dict[str, list[str]]:
        keys = defaultdict(list)
        for run in self.table.rows(Run).values():
            keys[run.job].append(run.key)
        return keys

    def _resume(self, runs: Sequence[Run] | None = None) -> None:
        for run in runs or self.table.rows(Run).values():
            if not run.message or run.key in self.working:
                continue
            if run.keeps_quiet_hours and (until := quiet_until(self.table, self.clock, self.clock.now())):
                self.clock.set("quiet hours", min(until, self.clock.now() + QUIET_GLANCE), self._resume)
            else:
                self.working[run.key] = task = asyncio.create_task(self._carry(run, run.message), name=run.key)
                task.add_done_callback(lambda done: self.working.pop(done.get_name()))

    def _resume_drops(self) -> None:
        for job in self.table.rows(Dropped).keys() - self._discarding.keys():
            self._discarding[job] = asyncio.create_task(self._discard(job))

    async def _discard(self, job: str) -> None:
        try:
            await self.gateway.discard(job)
            self.table.remove(Dropped, job)
        except Exception:
            log.exception("The session of %s stays until the next start.", job)
        finally:
            del self._discarding[job]

    async def _carry(self, run: Run, message: Inbound) -> None:
        kind = run.job.partition(":")[0]
        # A chat takes one at a time anyway. A reminder has a queue of its own, and never waits for a turn.
        async with self._queues.setdefault((message.session_id, message.source), asyncio.Lock()):
            try:
                message = self.table.rows(Run)[run.key].message or message  # Forgetting may have changed it.
                run = replace(run, late=run.late or self._held_up(run, message))
                if message.briefing:
                    told = (each.started for each in self.of(run.job) if each.outcome in ("answered", "delivered"))
                    message = replace(message, last_briefed=max(told, default=None))
                if message.input == FORGOTTEN:
                    result = Result("stopped")
                else:
                    result = await self.gateway.carry(self._noted(run, message))
                if kind in self.finishers:
                    result = await self.finishers[kind](run, result)
            except Exception as error:
                log.exception("The run %s failed.", run.key)
                result = Result("failed", str(error))
            detail = shorten(result.text, 300) if result.outcome == "failed" else ""
            run = replace(run, message=None, report=None, outcome=result.outcome, detail=detail)
            while True:
                try:
                    return self._end(run, self.afterwards[kind](run) if kind in self.afterwards else ())
                except StorageError:
                    await asyncio.sleep(GLANCE)

    def _held_up(self, run: Run, message: Inbound) -> bool:
        """It began on time, and a shutdown or its queue has kept it from its end."""
        if self.clock.now() - run.due <= LATE:
            return False
        earlier = self.gateway.answer(message.session_id, run.key)
        return not earlier or earlier.outcome == "stopped"

    def _noted(self, run: Run, message: Inbound) -> Inbound:
        if not run.late or (message.traits.routine and not message.job):
            return message
        note = f"(This is late: it was due {wall_time(run.due, self.clock.zone):%a %d %b at %H:%M}.)"
        return replace(message, text=f"{message.text}\n\n{note}")

    def _end(self, run: Run, also: Sequence[Row]) -> None:
        old = [each.key for each in self.of(run.job) if each.outcome != "running"][KEPT - 1 :]
        self.table.put(run, *also, *(Removed(key, Run.name) for key in old))
        self._keys[run.job] = [key for key in self._keys[run.job] if key not in old]
