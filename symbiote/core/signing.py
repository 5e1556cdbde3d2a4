"""Requests signed with a shared secret: between agents, and between the daemon and a worker."""

import hmac
import re
import time
from collections.abc import Callable

from symbiote.core.errors import SymbioteError

FRESH_MS = 30_000


class BadSignature(SymbioteError):
    """The signature is wrong, stale or used."""


def now_ms() -> int:
    return time.time_ns() // 1_000_000


class Stamps:
    """Timestamps that never repeat: equal bodies signed in one millisecond would look like a replay."""

    _last = 0

    def __call__(self) -> int:
        now = now_ms()
        # A clock that was set far back is followed, or every request would be refused as stale.
        self._last = self._last + 1 if 0 <= self._last - now < FRESH_MS // 2 else now
        return self._last


stamp = Stamps()


def sign(secret: str, timestamp_ms: int | str, body: bytes) -> str:
    """The hex HMAC-SHA256 of `timestamp + "." + body`."""
    return hmac.new(secret.encode(), f"{timestamp_ms}.".encode() + body, "sha256").hexdigest()


class Verifier:
    """Accepts a signature once, within 30 seconds of its timestamp."""

    def __init__(self, clock: Callable[[], int] = now_ms) -> None:
        self._clock = clock
        self.used: dict[str, int] = {}
        """The timestamp of each accepted signature that is still fresh. Save and restore it to outlast a restart."""

    def check(self, secret: str, timestamp: str, signature: str, body: bytes) -> None:
        """Take the two headers as they came, and raise BadSignature unless they prove the body."""
        if not re.fullmatch(r"[0-9]{1,16}", timestamp):
            raise BadSignature("The timestamp must be Unix time in milliseconds.")
        expected = sign(secret, timestamp, body)
        if not (signature.isascii() and hmac.compare_digest(signature.lower(), expected)):
            raise BadSignature("The signature is wrong. Check that both sides have the same secret.")
        now = self._clock()
        if abs(now - int(timestamp)) > FRESH_MS:
            raise BadSignature(f"The timestamp is more than {FRESH_MS // 1000} s off. Check both clocks.")
        if expected in self.used:
            raise BadSignature("That signature has been used. Sign each request anew.")
        self.used[expected] = int(timestamp)
        # Arrival order is close to timestamp order, so dropping from the front is enough.
        while now - self.used[oldest := next(iter(self.used))] > FRESH_MS:
            del self.used[oldest]
