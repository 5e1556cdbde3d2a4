"""What the soak does to the daemon from outside, on Linux: a disk that fills, and a watch for orphans."""

import ctypes
import errno
import os
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.running import RunningDaemon

SET_CHILD_SUBREAPER = 36


class SmallDiskDaemon(RunningDaemon):
    """Its state is on a tmpfs, in a mount namespace that another process holds from one start to the next."""

    def __enter__(self):
        self.state.mkdir()
        script = 'mount -t tmpfs -o size=64m,mode=700 tmpfs "$0" && echo && read _'
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.holder = subprocess.Popen(["unshare", "-Urm", "sh", "-c", script, self.state], **pipes)
        assert self.holder.stdout.readline(), "a tmpfs cannot be mounted in a user namespace here"
        self.state = Path(f"/proc/{self.holder.pid}/root{self.state}")
        return self

    def __exit__(self, *_):
        self.stop()
        self.holder.communicate()

    def command(self, *words):
        return ["nsenter", "-t", str(self.holder.pid), "-U", "-m", "--preserve-credentials", *super().command(*words)]

    def fill_disk(self):
        with (self.state / "ballast").open("ab") as ballast:
            for size in (1 << power for power in range(26, 11, -1)):
                try:
                    os.posix_fallocate(ballast.fileno(), ballast.seek(0, os.SEEK_END), size)
                except OSError as error:
                    assert error.errno == errno.ENOSPC

    def free_disk(self):
        (self.state / "ballast").unlink(missing_ok=True)


@contextmanager
def adopting():
    """Whatever outlives its parent becomes our child. Yields a function that lists those still alive."""
    prctl, ours = ctypes.CDLL(None).prctl, _children()

    def orphans():
        alive = {}
        for pid in _children() - ours:
            with suppress(ChildProcessError, FileNotFoundError, ProcessLookupError):
                if not os.waitpid(pid, os.WNOHANG)[0]:
                    alive[pid] = Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ")
        return alive

    assert prctl(SET_CHILD_SUBREAPER, 1, 0, 0, 0) == 0
    try:
        yield orphans
    finally:
        for pid in orphans():
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
        prctl(SET_CHILD_SUBREAPER, 0, 0, 0, 0)


def _children():
    found = set()
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(path.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.add(int(path.parent.name))
    return found
