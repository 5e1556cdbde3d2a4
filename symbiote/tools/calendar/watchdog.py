"""Interrupts the worker's main thread when one step has used too much CPU time, so that it can go on to the next."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class TooSlow(BaseException):
    """Not an Exception, which a library might catch."""


@contextmanager
def cpu_limit(seconds: float) -> Iterator[None]:
    deadline, done = time.process_time() + seconds, threading.Event()

    def interrupt(*_: object) -> None:
        if not done.is_set():
            raise TooSlow

    def watch() -> None:
        while not done.wait(0.1):
            if time.process_time() > deadline:
                signal.raise_signal(signal.SIGINT)  # Windows has no timer signals.
                return

    signal.signal(signal.SIGINT, interrupt)
    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()
