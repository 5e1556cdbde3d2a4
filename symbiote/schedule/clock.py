"""One timer for everything that is due, so that ten thousand tasks idle like one."""

import asyncio
import heapq
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from zoneinfo import ZoneInfo

from symbiote.core.errors import StorageError

log = logging.getLogger(__name__)

GLANCE = 10.0  # Timers stand still while the machine sleeps and ignore a clock that is set, so the time is read anew.
LATE = 30.0
SET_BACK = 3600.0  # After a smaller step back, it is enough to wait.
BATCH = 100


class Clock:
    def __init__(self, zone: ZoneInfo, now: Callable[[], float] = time.time) -> None:
        self.zone, self.now = zone, now
        self.planners: list[Callable[[], None]] = []
        """Each sets its alarms: at the start, after a change of settings, and when the clock has been set back."""
        self._began = now()
        self._seen = float("inf")
        self._alarms: dict[str, tuple[float, Callable[[], None]]] = {}
        self._heap: list[tuple[float, str]] = []
        self._changed = asyncio.Event()

    def follow(self, zone: ZoneInfo) -> None:
        """Everything is planned anew at the next tick, which comes at once."""
        self.zone, self._seen = zone, float("inf")
        self._changed.set()

    def set(self, key: str, due: float | None, ring: Callable[[], None]) -> None:
        self.clear(key)
        if due is not None:
            self._alarms[key] = due, ring
            heapq.heappush(self._heap, (due, key))
            self._changed.set()

    def clear(self, key: str) -> None:
        self._alarms.pop(key, None)
        if len(self._heap) > 2 * len(self._alarms) + BATCH:
            self._heap = sorted((due, each) for each, (due, _) in self._alarms.items())

    def is_late(self, due: float) -> bool:
        return due < self._began or self.now() - due > LATE

    def tick(self) -> float:
        """Ring what is due, and return the seconds until the next look."""
        now = self.now()
        if now < self._seen - SET_BACK:
            for plan in self.planners:
                plan()
        self._seen, self._began = now, min(self._began, now)
        for _ in range(BATCH):
            if not self._heap or self._heap[0][0] > now:
                break
            due, key = heapq.heappop(self._heap)
            if key in self._alarms and self._alarms[key][0] == due:
                ring = self._alarms.pop(key)[1]
                try:
                    ring()
                except Exception as error:
                    unforeseen = not isinstance(error, StorageError)
                    log.error("%s did not start, and is tried again: %s", key, error, exc_info=unforeseen)
                    self.set(key, now + GLANCE, ring)
        return min(GLANCE, self._heap[0][0] - now) if self._heap else GLANCE

    async def run(self) -> None:
        while True:
            try:
                pause = self.tick()
            except Exception:
                log.exception("The schedule could not be read, and is tried again.")
                pause = GLANCE
            self._changed.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(max(pause, 0)):
                    await self._changed.wait()
