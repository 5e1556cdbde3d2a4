"""What happens when a task falls due, and after its run."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from symbiote.core.rooms import to_room
from symbiote.core.schedule import Result
from symbiote.core.text import shorten
from symbiote.schedule.clock import SET_BACK
from symbiote.schedule.local import wall_time
from symbiote.schedule.rows import Run, Task
from symbiote.schedule.runs import MOST_FAILURES, Runs
from symbiote.schedule.when import next_run, repeats

KEPT_SECONDS = 30 * 86400


class Due:
    def __init__(self, runs: Runs) -> None:
        self.runs, self._table, self._clock = runs, runs.table, runs.clock
        self._clock.planners.append(self._plan)
        runs.finishers["task"], runs.afterwards["task"] = self._finish, self._afterwards

    def save(self, task: Task) -> None:
        self._table.put(task)
        self._arm(task)

    def remove(self, key: str) -> None:
        # First, so that a crash leaves no run without its task.
        self.runs.drop(f"task:{key}", has_session=self._table.rows(Task)[key].message.traits.starts_turn)
        self._table.remove(Task, key)
        self._clock.clear(f"task:{key}")

    def remove_after_run(self, task: Task) -> None:
        """As if it had been done for long enough."""
        self.save(replace(task, next_run=None, paused=False, planned=self._clock.now() - KEPT_SECONDS))

    def planned(self, task: Task, otherwise: float | None = None) -> Task:
        now, zone = self._clock.now(), self._clock.zone
        return replace(task, next_run=next_run(task.when, now, zone) or otherwise, planned=now, zone=str(zone))

    def start(self, task: Task, due: float, mark: str, *also: Task) -> None:
        message = replace(task.message, id=f"task:{task.key}:{mark}")
        if message.traits.starts_turn:
            message = message.as_run_of(f"task:{task.key}", task.title or shorten(message.text, 60))
        self.runs.begin(f"task:{task.key}", due, message, *also)

    def _plan(self) -> None:
        now, zone = self._clock.now(), str(self._clock.zone)
        for task in list(self._table.rows(Task).values()):
            set_back = task.planned > now + SET_BACK
            if (set_back or task.zone != zone) and repeats(task.when) and (task.next_run or 0) > now:
                self.save(self.planned(replace(task, reached=task.planned) if set_back else task))
            else:
                self._arm(task)

    def _arm(self, task: Task) -> None:
        due = None if task.paused else task.next_run or task.planned + KEPT_SECONDS
        self._clock.set(f"task:{task.key}", due, partial(self._ring, task.key))

    def _ring(self, key: str) -> None:
        task = self._table.rows(Task)[key]
        if self.runs.running(f"task:{key}"):  # Its end sets the alarm again, so runs never pile up.
            return
        if task.next_run is None:
            self.remove(key)
            return
        now, mark = self._clock.now(), f"{task.next_run:.3f}"
        if task.reached and repeats(task.when) and task.next_run <= task.reached <= now:  # The clock is right again.
            self._pass(task, task.reached)
        elif run := self._table.rows(Run).get(f"task:{key}:{mark}"):  # A torn write, or a time that came round again.
            self._pass(task, max(task.next_run, min(run.started, now)))
        else:
            self.start(task, task.next_run, mark, self.planned(task))
            self._arm(self._table.rows(Task)[key])

    def _pass(self, task: Task, until: float) -> None:
        """Leave out what has been seen to, and no more: a run that was missed since then is still owed."""
        self.save(replace(task, next_run=next_run(task.when, until, self._clock.zone), planned=until))

    async def _finish(self, run: Run, result: Result) -> Result:
        task, gateway = self._table.rows(Task)[run.job.removeprefix("task:")], self.runs.gateway
        failed, theirs = result.outcome == "failed", task.message.audience != "owner"
        cause = f" {shorten(result.text, 300)}" * failed
        if not theirs:
            line = f"Task {task.key} in {run.session_id}: {result.outcome}{', late' * run.late}.{cause}"
            day = f"{wall_time(run.started, self._clock.zone):%Y-%m-%d}"
            await gateway.post(replace(to_room("task", day, line, f"{run.key}:log"), untrusted=result.untrusted))
        if failed and (task.failures + 1 == MOST_FAILURES or self._never_seen(task)):
            what = f"The task {task.key}" + f" (“{shorten(task.title or task.message.text, 60)}”)" * (not theirs)
            text = (
                f"{what} failed {MOST_FAILURES} times running, so I paused it." if task.next_run else f"{what} failed."
            )
            untrusted = result.untrusted or task.message.untrusted
            await gateway.post(replace(gateway.home()[0], id=f"{run.key}:told", text=text + cause, untrusted=untrusted))
        return result

    def _never_seen(self, task: Task) -> bool:
        """A reminder's last run did not arrive, and nothing in its chat says so."""
        return task.next_run is None and task.message.traits.verbatim and task.message.sender.is_owner

    def _afterwards(self, run: Run) -> Sequence[Task]:
        old = self._table.rows(Task)[run.job.removeprefix("task:")]
        failures = old.failures + 1 if run.outcome == "failed" else 0
        task = replace(old, failures=failures, paused=old.paused or failures >= MOST_FAILURES)
        self._arm(task)
        return [task] if task != old else []
