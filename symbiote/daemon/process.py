"""The daemon as a process: it takes the home, serves, and ends on a signal."""

import asyncio
import logging
import os
import signal
import sys
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from symbiote.config.env import ensure_token
from symbiote.config.errors import WrongSetting
from symbiote.config.home import Home
from symbiote.config.load import Config, load
from symbiote.config.persona import write_starters
from symbiote.core.errors import Invalid, SymbioteError
from symbiote.daemon.app import Daemon
from symbiote.daemon.heap import keep_heap_small, trim_heap
from symbiote.daemon.instance import Launch, record
from symbiote.daemon.logs import start_logging, trim_outputs
from symbiote.daemon.notify import Notifier
from symbiote.daemon.standby import deposed, stand_by, take_storage
from symbiote.daemon.watchdog import watch_loop
from symbiote.memory.facts.meaning import small_model
from symbiote.security.children import end_children_with_daemon
from symbiote.storage import open_storage
from symbiote.storage.format import check_format
from symbiote.storage.interface import Storage
from symbiote.storage.postgres.errors import Deposed

log = logging.getLogger(__name__)
T = TypeVar("T")


def read_config(home: Home, launch: Launch) -> Config:
    try:
        config = load(home, Path(launch.config) if launch.config else None)
    except Invalid as error:
        raise WrongSetting(str(error)) from None
    if launch.standby and not config.settings.storage.url:
        raise WrongSetting(f"--standby needs a database that both machines share. Set storage.url in {config.path}.")
    return config


def build(config: Config) -> Daemon:
    try:
        return Daemon(config)
    except Invalid as error:
        raise WrongSetting(str(error)) from None


def check(config: Config) -> None:
    """Each part checks its own settings as it is built. Nothing starts, and the real storage is left alone."""
    with TemporaryDirectory() as scratch:
        build(replace(config, opened={Storage: open_storage(Home(Path(scratch)))}))


def furnish(home: Home) -> None:
    """Add what a home lacks, and change nothing that it has."""
    check_format(home.state)
    home.create()
    ensure_token(home)
    write_starters(home)


def serve(
    config: Config, launch: Launch, on_ready: Callable[[str], None], notifier: Notifier, *, log_to_stderr: bool
) -> None:
    """Run until a signal comes. The caller has claimed the home."""
    keep_heap_small()
    sys.setswitchinterval(0.001)  # While a thread imports a library, each system call of the loop waits this long.
    start_logging(config.home, config.redact, to_stderr=log_to_stderr)
    end_children_with_daemon()
    if config.settings.memory.recall_tokens:
        _load_word_vectors()
    asyncio.run(_serve(config, launch, on_ready, notifier))


def _load_word_vectors() -> None:
    """Before the loop runs: an import in a thread holds the GIL, and so slows every turn that is under way."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads spin, and no matrix here is worth them.
    with suppress(Exception):  # The first turn that needs them tries again, and logs the cause.
        small_model()


async def _serve(config: Config, launch: Launch, on_ready: Callable[[str], None], notifier: Notifier) -> None:
    stopping = _stop_signal()
    with notifier.life() as tell_manager:

        def report(waiting: str) -> None:
            record(config.home, launch, None, waiting)
            tell_manager()

        def ready(url: str) -> None:
            record(config.home, launch, url)
            log.info("%s is listening on %s", config.settings.name, url)
            on_ready(url)
            tell_manager()

        while not stopping.is_set():
            config = replace(config, opened={})  # A storage that was deposed stays so.
            try:
                await _term(config, launch, stopping, report, ready)
            except Deposed as error:
                if not launch.standby:
                    raise
                report(str(error))
    log.info("Stopped")


async def _term(
    config: Config, launch: Launch, stopping: asyncio.Event, report: Callable[[str], None], ready: Callable[[str], None]
) -> None:
    """Take the storage, and serve until a signal comes or another daemon has taken it."""
    async with AsyncExitStack() as stack:
        stack.push_async_callback(open_storage(config).close)
        if launch.standby:
            check(config)  # A wrong setting must not wait for the takeover to show.
            await _until(stopping, stand_by(config, report))
        await _until(stopping, take_storage(config))
        if stopping.is_set():
            return
        daemon = build(_as_set_now(config, launch) if launch.standby else config)
        await daemon.start(more_chores=[lambda: trim_outputs(config.home), trim_heap])
        stack.push_async_callback(daemon.stop)
        stack.enter_context(watch_loop())
        ready(daemon.url)
        if error := await _until(stopping, deposed(config)):
            record(config.home, launch, None)
            raise error


def _as_set_now(config: Config, launch: Launch) -> Config:
    """What cannot be adopted here must not cost the takeover. The daemon then finds the edit, and deals with it."""
    with suppress(SymbioteError):
        new = load(config.home, Path(launch.config) if launch.config else None, config.over)
        if launch.local is None and new.settings.storage == config.settings.storage:
            check(new)
            config.redact.include(new.redact)
            config.adopt(new)
            config.read_at = new.read_at
    return config


async def _until(stopping: asyncio.Event, work: Coroutine[Any, Any, T]) -> T | None:
    """The work's result, or None if the signal came first."""
    task, signalled = asyncio.create_task(work), asyncio.create_task(stopping.wait())
    if not stopping.is_set():
        await asyncio.wait([task, signalled], return_when=asyncio.FIRST_COMPLETED)
    signalled.cancel()
    return None if task.cancel() else task.result()


def _stop_signal() -> asyncio.Event:
    loop, stopping = asyncio.get_running_loop(), asyncio.Event()
    if sys.platform == "win32":
        for number in signal.SIGINT, signal.SIGBREAK:
            signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
    else:
        for number in signal.SIGINT, signal.SIGTERM:
            loop.add_signal_handler(number, stopping.set)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup asks to outlive the terminal
            loop.add_signal_handler(signal.SIGHUP, stopping.set)
    return stopping
