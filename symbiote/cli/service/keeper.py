"""Starts the daemon again after a crash, which Task Scheduler does not do."""

import os
import signal
import subprocess
import sys
import time
from collections import deque

from symbiote.cli import EX_CONFIG
from symbiote.cli.service.job import Job

FINAL = (0, EX_CONFIG, signal.SIGTERM)  # On Windows, `symbiote stop` leaves the signal's number as the status.
STARTS, WINDOW, PAUSE = 20, 600, 10  # as in the systemd unit


def keep(job: Job, pause: float = PAUSE) -> int:
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.CREATE_NO_WINDOW
    env = os.environ | {"SYMBIOTE_HOME": job.home}
    starts: deque[float] = deque(maxlen=STARTS)
    while True:
        starts.append(time.monotonic())
        with open(job.output, "ab") as file:
            status = subprocess.call(
                job.command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, env=env, creationflags=flags
            )
        if status in FINAL or (len(starts) == STARTS and time.monotonic() - starts[0] < WINDOW):
            return status
        time.sleep(pause)


if __name__ == "__main__":
    sys.exit(keep(Job.unpack(sys.argv[1])))
