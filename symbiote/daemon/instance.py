"""One daemon per home. An OS lock says whether it runs; a record beside the lock says where and how."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from symbiote.config.files import replace_file
from symbiote.config.home import Home
from symbiote.core.errors import SymbioteError
from symbiote.storage.format import check_format, mark_format
from symbiote.storage.local import LocalFiles

if TYPE_CHECKING:
    from filelock import BaseFileLock

RECORD, LOCK, GATE = "daemon.json", "daemon.lock", "daemon.gate"


@dataclass(frozen=True)
class Launch:
    """The options that a restart repeats."""

    config: str | None = None
    local: str | None = None
    """The model that --local named; empty when it named none."""
    service: str | None = None
    """The service manager that started it."""
    standby: bool = False


@dataclass(frozen=True)
class Instance:
    pid: int
    launch: Launch
    url: str | None = None
    """Known once messages are accepted."""
    waiting: str | None = None
    """What a standby waits for, in a sentence or two."""


class AlreadyRunning(SymbioteError):
    def __init__(self, home: Home, instance: Instance) -> None:
        super().__init__(
            f"Symbiote is already running in {home.root} (process {instance.pid}). "
            "Use `symbiote restart` or `symbiote stop`."
        )


class StandingBy(SymbioteError):
    def __init__(self, instance: Instance) -> None:
        super().__init__(f"Symbiote is only standing by here. {instance.waiting} Use the machine that serves.")


def running(home: Home) -> Instance | None:
    if not home.state.is_dir():
        return None
    if instance := _plainly_running(home):
        return instance
    from filelock import Timeout

    with _gate(home):
        try:
            with _lock(home):
                return None
        except Timeout:
            return _read(home)


@contextmanager
def claim(home: Home, launch: Launch) -> Iterator[None]:
    """Be this home's daemon. The OS lets go of the lock however the process ends."""
    from filelock import Timeout

    from symbiote.daemon.backup.scratch import clear_leftovers

    check_format(home.state)
    lock = _lock(home)
    with _gate(home):
        try:
            lock.acquire()
        except Timeout:
            raise AlreadyRunning(home, _read(home)) from None
        _write(home, Instance(os.getpid(), launch))
    try:
        mark_format(home.state)
        clear_leftovers(home)
        yield
    finally:
        lock.release()


def record(home: Home, launch: Launch, url: str | None, waiting: str | None = None) -> None:
    with _gate(home):  # Windows cannot replace a file that a probe has open.
        _write(home, Instance(os.getpid(), launch, url, waiting))


def _write(home: Home, instance: Instance) -> None:
    replace_file(LocalFiles(home.state).runtime(RECORD), json.dumps(asdict(instance)).encode())


def _read(home: Home) -> Instance:
    path = LocalFiles(home.state).runtime(RECORD)
    try:
        fields = json.loads(path.read_bytes())
        return Instance(fields["pid"], Launch(**fields["launch"]), fields["url"], fields.get("waiting"))
    except (OSError, ValueError, KeyError, TypeError):
        raise SymbioteError(f"Symbiote is already running, but {path} is damaged. End its process by hand.") from None


def _plainly_running(home: Home) -> Instance | None:
    """The usual case, without `filelock`, which is slower to load than a request is to answer. None proves nothing."""
    if sys.platform != "win32":
        import fcntl

        files = LocalFiles(home.state)
        with suppress(OSError), files.runtime(GATE).open("r+b") as gate, files.runtime(LOCK).open("r+b") as lock:
            fcntl.flock(gate, fcntl.LOCK_EX | fcntl.LOCK_NB)
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return _read(home)
    return None


def _lock(home: Home) -> "BaseFileLock":
    from filelock import FileLock

    return FileLock(LocalFiles(home.state).runtime(LOCK), timeout=0)


def _gate(home: Home) -> "BaseFileLock":
    """Held around every try at the lock, so that a probe is never taken for a daemon, nor an old record for its."""
    from filelock import FileLock

    return FileLock(LocalFiles(home.state).runtime(GATE), timeout=30)
