"""One daemon per home. An OS lock says whether it runs; a record beside the lock says where and how."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass

from filelock import BaseFileLock, FileLock, Timeout

from symbiote.config.files import replace_file
from symbiote.config.home import Home
from symbiote.core.errors import SymbioteError
from symbiote.storage.format import check_format, mark_format
from symbiote.storage.local import LocalFiles

RECORD = "daemon.json"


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
    with _gate(home):
        try:
            with _lock(home):
                return None
        except Timeout:
            return _read(home)


@contextmanager
def claim(home: Home, launch: Launch) -> Iterator[None]:
    """Be this home's daemon. The OS lets go of the lock however the process ends."""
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


def _lock(home: Home) -> BaseFileLock:
    return FileLock(LocalFiles(home.state).runtime("daemon.lock"), timeout=0)


def _gate(home: Home) -> BaseFileLock:
    """Held around every try at the lock, so that a probe is never taken for a daemon, nor an old record for its."""
    return FileLock(LocalFiles(home.state).runtime("daemon.gate"), timeout=30)
