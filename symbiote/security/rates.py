"""Limits on how often something may happen."""

import time
from collections import OrderedDict

MOST_KEYS = 10_000


class RateLimit:
    """A token bucket for each key: a minute's worth may come at once. The longest unused key is forgotten first."""

    def __init__(self, per_minute: int) -> None:
        self.per_minute = per_minute
        self._buckets: OrderedDict[str, tuple[float, float]] = OrderedDict()

    def take(self, key: str) -> bool:
        now = time.monotonic()
        left, then = self._buckets.pop(key, (self.per_minute, now))
        left = min(self.per_minute, left + (now - then) * self.per_minute / 60)
        allowed = left >= 1
        self._buckets[key] = (left - allowed, now)
        if len(self._buckets) > MOST_KEYS:
            self._buckets.popitem(last=False)
        return allowed
