"""Logs each stall of the event loop, with the stack that caused it.

The clock alone cannot tell a stall from a suspended or crowded machine. So a late loop is charged only with the CPU
time that this process used meanwhile, or with the time that it was seen asleep in a call.
"""

import asyncio
import logging
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import FrameType

log = logging.getLogger(__name__)
STALLED = "The event loop stalled"
LONGEST = 0.25
IDLE_BEAT, BUSY_BEAT, BUSY_CPU = 0.1, 0.02, 0.002
WAITING = ("select", "_poll", "wait", "_worker")
"""The standard library's functions in which a loop or a thread waits for work."""


@dataclass
class Beat:
    due: float
    cpu: float
    blocked: float = 0
    reported: threading.Lock = field(default_factory=threading.Lock)


@contextmanager
def watch_loop() -> Iterator[None]:
    watchdog = Watchdog()
    threading.Thread(target=watchdog.watch, name="watchdog", daemon=True).start()
    try:
        yield
    finally:
        watchdog.stop()


class Watchdog:
    """The loop beats, and a thread looks at it whenever a beat is late."""

    def __init__(self) -> None:
        self._loop, self._thread = asyncio.get_running_loop(), threading.get_ident()
        self._status = Path(f"/proc/self/task/{threading.get_native_id()}/stat")
        self._stopped = False
        self._plan(IDLE_BEAT)

    def stop(self) -> None:
        self._stopped = True
        self._timer.cancel()

    def watch(self) -> None:
        while not self._stopped:
            beat, began = self._beat, time.monotonic()
            pause = BUSY_BEAT if began > beat.due else IDLE_BEAT
            time.sleep(pause)
            if beat is self._beat and (now := time.monotonic()) > beat.due and not self._stopped:
                if self._is_blocked():
                    overslept = now - began - pause  # What held this thread up held the loop up too.
                    beat.blocked += max(0, min(pause, now - beat.due) - overslept)
                self._judge(beat)

    def _plan(self, seconds: float) -> None:
        self._beat = Beat(time.monotonic() + seconds, time.process_time())
        self._timer = self._loop.call_later(seconds, self._on_beat)

    def _on_beat(self) -> None:
        self._judge(self._beat)  # If a thread held the GIL, the loop may get it before the watching thread does.
        self._plan(BUSY_BEAT if time.process_time() - self._beat.cpu > BUSY_CPU else IDLE_BEAT)

    def _is_blocked(self) -> bool:
        frame = sys._current_frames().get(self._thread)
        if not frame or _awaits_events(frame):
            return False
        try:
            return self._status.read_bytes().rpartition(b") ")[2][:1] != b"R"  # R only waits for a core.
        except OSError:  # Only Linux says.
            return True

    def _judge(self, beat: Beat) -> None:
        lost = min(time.monotonic() - beat.due, max(time.process_time() - beat.cpu, beat.blocked))
        if lost > LONGEST and beat is self._beat and beat.reported.acquire(blocking=False):
            log.warning("%s for at least %d ms, here:\n%s", STALLED, lost * 1000, self._stacks())

    def _stacks(self) -> str:
        """The loop's, and that of each thread at work, since it may be what holds the GIL."""
        frames = sys._current_frames()
        stacks = [_stack(frames.pop(self._thread))]
        frames.pop(threading.get_ident(), None)
        stacks += [_stack(frame) for frame in frames.values() if frame.f_code.co_name not in (*WAITING, "watch")]
        return "\n  Meanwhile, in another thread:\n".join(stacks)


def _awaits_events(frame: FrameType) -> bool:
    return frame.f_code.co_name in WAITING and frame.f_globals["__name__"] in ("selectors", "asyncio.windows_events")


def _stack(frame: FrameType) -> str:
    return "".join(traceback.format_stack(frame, limit=40)).rstrip()
