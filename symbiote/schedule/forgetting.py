"""Tasks, heartbeat rules and their runs, as forgetting sees them. They outlive the chat that they were set in."""

import asyncio
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from symbiote.core.erasure import Erasure, Item
from symbiote.core.memory import FORGOTTEN
from symbiote.schedule.due import Due
from symbiote.schedule.pulse import Pulse
from symbiote.schedule.rows import Rule, Run, Task, Timetable
from symbiote.storage.stores import Store


@dataclass
class Scheduled(Store):
    table: Timetable
    due: Due
    pulse: Pulse

    def items(self) -> Iterable[Item]:
        rows = self.table.rows
        return _items(dict(rows(Task)), list(rows(Rule).values()), list(rows(Run).values()))

    async def erase(self, erasure: Erasure) -> None:
        for item_id in erasure.ids:
            kind, _, key = item_id.partition(":")
            if kind == "task" and key in self.table.rows(Task):
                self.due.remove(key)
                await asyncio.sleep(0)
            elif kind == "rule" and key in self.table.rows(Rule):
                await self.pulse.delete(key)
            elif kind == "run" and (run := self.table.rows(Run).get(key)):
                message = replace(run.message, input=FORGOTTEN) if run.message and run.message.input else run.message
                self.table.put(replace(run, message=message, detail=""))
        await self.due.runs.dropped()
        await self.table.purge()


def _items(tasks: dict[str, Task], rules: list[Rule], runs: list[Run]) -> Iterator[Item]:
    for key, task in tasks.items():
        message = task.message
        yield Item(
            id=f"task:{key}",
            kind="task",
            text=f"{task.title}\n{message.text}".strip(),
            audience=message.audience,
            sources=task.sources,
            untrusted=message.untrusted or not message.sender.is_owner,
        )
    for rule in rules:
        yield Item(id=f"rule:{rule.key}", kind="heartbeat rule", text=f"{rule.title}\n{rule.prompt}", audience="owner")
    for run in runs:
        if run.message and run.message.input not in ("", FORGOTTEN):
            yield Item(
                id=f"run:{run.key}", kind="waiting input", text=run.message.input, audience="owner", untrusted=True
            )
        elif run.detail:
            of = tasks.get(run.job.removeprefix("task:"))
            audience = of.message.audience if of else "owner"
            yield Item(id=f"run:{run.key}", kind="error", text=run.detail, audience=audience, untrusted=True)
