"""Making, showing and changing tasks, and who may."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from symbiote.core.errors import Busy, Forbidden, Invalid, NotFound
from symbiote.core.inbound import Inbound, Source, job_session
from symbiote.core.people import Person
from symbiote.core.schedule import Asker, Plan, TaskView, When
from symbiote.core.taint import links_in
from symbiote.core.text import shorten
from symbiote.schedule.due import Due
from symbiote.schedule.local import iso
from symbiote.schedule.rows import Task
from symbiote.schedule.when import changed, checked, in_words, next_run

FEW_TASKS = 1000
LONGEST_TEXT = 10_000
REPEAT_SECONDS = 120
MOST = {"owner": 100_000, "guest": 50}


@dataclass
class Tasks:
    due: Due
    may_prompt: Callable[[Person], bool]

    def __post_init__(self) -> None:
        self._runs, self._table, self._clock = self.due.runs, self.due.runs.table, self.due.runs.clock

    async def create(
        self, person: Person, session_id: str, plan: Plan, request_id: str, named: bool = False
    ) -> TaskView:
        """A caller who has `named` the request tells repeats apart by that alone."""
        tasks, key = self._table.rows(Task), _digest(f"{person.id} {request_id}")[:10]
        request = _digest(repr((person.id, person.role, session_id, replace(plan, source=""))))[:16]
        if not named and key not in tasks:
            key = self._just_made(request) or key
        if key not in tasks:
            self._check_room(person)
            if plan.text is None and plan.prompt is None:
                raise Invalid("Give text, which is delivered as it is, or prompt, which is given to the agent.")
            message = self._worded(self._runs.gateway.address(person, session_id), plan)
            if plan.briefing and (message.audience != "owner" or message.agent):
                raise Forbidden("A briefing is the owner's, and goes to a private chat with the personal agent.")
            message = replace(message, briefing=plan.briefing)
            task = Task(
                key, message, When(), plan.name or "", None, 0, "", paused=bool(plan.paused), sources=_sources(plan)
            )
            self.due.save(self._timed(replace(task, request=request), plan.when))
            self._by_request[request] = key
        await self._table.sync()
        return self._view(tasks[key])

    def all(self, asker: Asker) -> list[TaskView]:
        tasks = sorted(self._visible(asker), key=lambda task: (task.paused, task.next_run or float("inf")))
        return [self._view(task, runs=1) for task in tasks]

    def get(self, asker: Asker, task_id: str) -> TaskView:
        return self._view(self._find(asker, task_id))

    async def change(self, asker: Asker, task_id: str, plan: Plan) -> TaskView:
        task = self._find(asker, task_id)
        title = task.title if plan.name is None else plan.name
        message = self._worded(task.message, plan)
        sources = task.sources if message.text == task.message.text else _sources(plan)
        reworded = task.message.traits.starts_turn and (message.text, message.source) != (task.message.text, "task")
        task = replace(task, message=message, title=title, sources=sources, request="")
        if (when := changed(task.when, plan.when)) != task.when:
            if not (task.next_run or asker.person.is_owner):
                self._check_room(asker.person)
            task = self._timed(task, when)
        if task.paused and plan.paused is False:  # What fell into the pause is left out, but a single run is kept.
            task = self.due.planned(replace(task, failures=0), otherwise=task.next_run)
        job = f"task:{task.key}"
        if reworded and (plan.untrusted or not asker.person.is_owner):  # The owner's permits were for other words.
            self._runs.gateway.revoke(job)
        if reworded and message.traits.verbatim:
            self._runs.drop(job)
        self.due.save(task if plan.paused is None else replace(task, paused=plan.paused))
        await self._table.sync()
        return self.get(asker, task_id)

    async def run_now(self, asker: Asker, task_id: str, request_id: str) -> TaskView:
        self.due.start(self._find(asker, task_id), self._clock.now(), request_id)
        await self._table.sync()
        return self.get(asker, task_id)

    async def delete(self, asker: Asker, task_id: str) -> None:
        task = self._find(asker, task_id)
        if asker.session_id == job_session(f"task:{task.key}"):  # A run that ends its own task still has a result.
            self.due.remove_after_run(task)
        else:
            self.due.remove(task.key)
            await self._runs.dropped()
        if len(self._table.rows(Task)) < FEW_TASKS:  # Its words leave the disk at once, unless that is dear.
            self._table.tidy()
        await self._table.sync()

    def preview(self, when: When, after: float, count: int) -> list[float]:
        when, runs = checked(when, after, self._clock.zone), list[float]()
        while len(runs) < count and (due := next_run(when, runs[-1] if runs else after, self._clock.zone)):
            runs.append(due)
        return runs

    @cached_property
    def _by_request(self) -> dict[str, str]:
        return {task.request: key for key, task in self._table.rows(Task).items()}

    def _just_made(self, request: str) -> str | None:
        task = self._table.rows(Task).get(self._by_request.get(request, ""))
        if (
            task
            and task.request == request
            and task.next_run
            and 0 <= self._clock.now() - task.planned < REPEAT_SECONDS
        ):
            return None if self._runs.of(f"task:{task.key}") else task.key
        return None

    def _check_room(self, person: Person) -> None:
        own = self._table.rows(Task) if person.is_owner else [t for t in self._visible(Asker(person)) if t.next_run]
        if len(own) >= MOST[person.role]:
            raise Busy(f"The limit is {MOST[person.role]:,} tasks. Delete one first.")

    def _timed(self, task: Task, when: When) -> Task:
        now, zone = self._clock.now(), self._clock.zone
        when = checked(when, now, zone)
        return replace(task, when=when, next_run=next_run(when, now, zone), planned=now, zone=str(zone))

    def _worded(self, message: Inbound, plan: Plan) -> Inbound:
        if plan.text is not None and plan.prompt is not None:
            raise Invalid("Give text or prompt, not both.")
        if (words := plan.text if plan.prompt is None else plan.prompt) is None:
            return message
        if not words.strip() or len(words) > LONGEST_TEXT:
            raise Invalid(f"The task's words must be 1 to {LONGEST_TEXT:,} characters, and not blank.")
        if plan.prompt and not self.may_prompt(message.sender):
            raise Forbidden("A guest can set plain reminders only: give text.")
        if words == message.text and message.untrusted and bool(plan.prompt) == message.traits.starts_turn:
            return message
        links = tuple(sorted(links_in(words).intersection(message.links)))
        source: Source = "task" if plan.prompt else "notice"
        briefing = message.briefing and bool(plan.prompt)
        return replace(message, text=words, source=source, briefing=briefing, untrusted=plan.untrusted, links=links)

    def _visible(self, asker: Asker) -> list[Task]:
        return [task for task in self._table.rows(Task).values() if _sees(asker, task.message)]

    def _find(self, asker: Asker, task_id: str) -> Task:
        task = self._table.rows(Task).get(task_id.strip())
        if not (task and _sees(asker, task.message)):
            raise NotFound(f"There is no task {shorten(task_id, 40)}.")
        return task

    def _view(self, task: Task, runs: int | None = None) -> TaskView:
        message = task.message
        return TaskView(
            **vars(task.when),
            id=task.key,
            name=task.title,
            text=message.text if message.traits.verbatim else None,
            prompt=message.text if message.traits.starts_turn else None,
            briefing=message.briefing,
            schedule=in_words(task.when),
            session_id=message.session_id,
            creator=message.sender.id,
            state="paused" if task.paused else "active" if task.next_run else "done",
            paused=task.paused,
            next_run=iso(task.next_run, self._clock.zone) if task.next_run and not task.paused else None,
            runs=[self._runs.view(run) for run in self._runs.of(f"task:{task.key}")[:runs]],
            permits=self._runs.gateway.permits(f"task:{task.key}") if message.traits.starts_turn else [],
            untrusted=message.untrusted or not message.sender.is_owner,
        )


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _sources(plan: Plan) -> tuple[str, ...]:
    return (plan.source,) if plan.source else ()


def _sees(asker: Asker, message: Inbound) -> bool:
    person, sender = asker.person, message.sender
    own = person.is_owner or (sender.id, sender.role) == (person.id, person.role)
    return own and asker.audience in (None, message.audience)
