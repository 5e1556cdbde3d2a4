"""Idle CPU of the real daemon with 10 and 10,000 tasks. Run `python -m benchmarks.tasks_idle` on Linux."""

import argparse
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from zoneinfo import ZoneInfo

from symbiote.core.inbound import Inbound
from symbiote.core.people import OWNER, Chat
from symbiote.core.redact import Redactor
from symbiote.core.schedule import When
from symbiote.schedule.rows import Task, open_timetable
from symbiote.schedule.when import next_run
from symbiote.storage.files.storage import FileStorage
from symbiote.testing import ModelServer
from symbiote.testing.stalls import fail_on_stall
from tests.running import RunningDaemon

SIZES = (10, 10_000)


def fill(state, size):
    """Daily reminders, none of which is due in the next hour."""
    now, zone, tasks = time.time(), ZoneInfo("UTC"), []
    for number in range(size):
        when = When(time=time.strftime("%H:%M", time.gmtime(now + 3600 + number * 7)))
        message = Inbound(
            session_id="main", text=f"Reminder {number}", sender=OWNER, chat=Chat("http", "main"), source="notice"
        )
        tasks.append(Task(f"{number:010}", message, when, "", next_run(when, now, zone), now, "UTC"))
    state.mkdir(mode=0o700)
    open_timetable(FileStorage(state, Redactor())).put(*tasks)


def cpu_seconds(daemon):
    """Of every thread, to the nanosecond: an idle daemon uses less than one tick of the usual counters."""
    threads = Path(f"/proc/{daemon.process.pid}/task").glob("*/schedstat")
    return sum(int(each.read_text().split()[0]) for each in threads) / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="how long to watch")
    seconds, daemons, starts = parser.parse_args().seconds, [], []
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model, ExitStack() as stops:
        for size in SIZES:
            daemon = RunningDaemon(Path(folder, str(size))).configure(providers=[model.provider()], timezone="UTC")
            fill(daemon.state, size)
            stops.callback(fail_on_stall, daemon.home)
            stops.callback(daemon.stop)
            began = time.perf_counter()
            daemon.start().say("Hello")
            starts.append(time.perf_counter() - began)
            assert len(daemon.http.get("tasks").json()["tasks"]) == size
            daemons.append(daemon)
        time.sleep(10)  # What a first turn sets off is not idling.
        before = [cpu_seconds(daemon) for daemon in daemons]
        time.sleep(seconds)
        used = [cpu_seconds(daemon) - was for daemon, was in zip(daemons, before, strict=True)]
    for size, cpu, start in zip(SIZES, used, starts, strict=True):
        print(f"{size:>6,} tasks: {cpu * 1000:.2f} ms of CPU in {seconds:g} s idle; {start:.2f} s to the first answer")
    print(f"ratio: idle CPU {used[1] / used[0]:.2f}, start to first answer {starts[1] / starts[0]:.2f}")


if __name__ == "__main__":
    main()
