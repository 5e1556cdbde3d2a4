"""Runs that something other than the clock starts, each delivery once."""

import hashlib
from dataclasses import dataclass, replace
from itertools import islice

from symbiote.core.inbound import new_id
from symbiote.core.jobs import LONGEST_INPUT, MOST_QUEUED
from symbiote.core.schedule import PermitView, RunView
from symbiote.core.text import excerpt
from symbiote.schedule.rows import Delivery
from symbiote.schedule.runs import Runs
from symbiote.storage.interface import Removed, Row

KEPT_SECONDS = 90 * 86400
MOST_DELIVERIES = 100_000


@dataclass
class JobRuns:
    all_runs: Runs

    def __post_init__(self) -> None:
        self._table, self._clock, self._gateway = self.all_runs.table, self.all_runs.clock, self.all_runs.gateway

    async def start(
        self,
        job: str,
        title: str,
        prompt: str,
        *,
        input: str = "",
        source: str = "",
        delivery: str = "",
        keeps_quiet_hours: bool = False,
    ) -> bool:
        now, new = self._clock.now(), not self.has_seen(job, delivery)
        if new:
            if len(input) > LONGEST_INPUT:
                input = excerpt(input, LONGEST_INPUT, "")
            # The id is new each time, since a chat remembers ids for longer than deliveries are kept.
            message = replace(self._gateway.home()[0], id=f"{job}:{new_id()}", text=prompt)
            message = replace(message.as_run_of(job, title), input=input, input_source=source)
            seen: list[Row] = [Delivery(_key(job, delivery), now), *self._expired(now)] if delivery else []
            self.all_runs.begin(job, now, message, *seen, most=MOST_QUEUED, keeps_quiet_hours=keeps_quiet_hours)
        await self._table.sync()
        return new

    def has_seen(self, job: str, delivery: str) -> bool:
        return _key(job, delivery) in self._table.rows(Delivery)

    def runs(self, job: str) -> list[RunView]:
        return [self.all_runs.view(run) for run in self.all_runs.of(job)]

    def permits(self, job: str) -> list[PermitView]:
        return self._gateway.permits(job)

    async def drop(self, job: str) -> None:
        self.all_runs.drop(job)
        self._table.remove(Delivery, *(key for key in self._table.rows(Delivery) if key.startswith(f"{job}:")))
        await self.all_runs.dropped()
        await self._table.purge()

    def _expired(self, now: float) -> list[Removed]:
        """Two go for each that comes, so the table shrinks with no sweep."""
        rows = self._table.rows(Delivery)
        old = [row for row in islice(rows.values(), 2) if len(rows) >= MOST_DELIVERIES or now - row.came > KEPT_SECONDS]
        return [Removed(row.key, Delivery.name) for row in old]


def _key(job: str, delivery: str) -> str:
    return f"{job}:{hashlib.sha256(delivery.encode(errors='replace')).hexdigest()[:24]}"
