"""How a command that works without the daemon reaches a home whose state is in a database."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, cast

import click

from symbiote.config.home import Home
from symbiote.core.errors import Busy, Invalid
from symbiote.daemon.instance import AlreadyRunning, Launch, claim, running
from symbiote.storage import open_storage

if TYPE_CHECKING:
    from symbiote.config.load import Config
    from symbiote.storage.postgres.storage import PostgresStorage


def with_database(home: Home) -> "Config | None":
    """The settings, if they name a database. A home of files needs none that load."""
    from symbiote.config.load import load, read_settings

    try:
        written = read_settings(home.settings)
    except Invalid:
        return None
    if isinstance(written, dict) and written.get("storage") and (config := load(home)).settings.storage.url:
        return config
    return None


def database_of(config: "Config") -> "PostgresStorage":
    return cast("PostgresStorage", open_storage(config))


def catch_up(config: "Config | None") -> None:
    """For a reader: make the cache the database's. A daemon or standby that runs here keeps it so itself."""
    if config and config.settings.storage.url:
        config.home.create()
        with suppress(AlreadyRunning), claim(config.home, Launch()):
            database_of(config).follow()


@contextmanager
def holding(config: "Config", *, writes: bool) -> Iterator[None]:
    """For the caller that has claimed the home. A writer has the database's lock, and commits when the block ends."""
    if not config.settings.storage.url:
        if writes:
            _check_not_a_cache(config.home.state, config.path)
        yield
        return
    import asyncio

    from symbiote.daemon.forgettings import Forgettings
    from symbiote.storage.postgres.errors import Held

    database = database_of(config)
    try:
        if not writes:
            database.follow()
        if writes or not is_cache(config.home.state):
            try:
                database.claim()
            except Held as held:
                raise Busy(f"Another Symbiote ({held.holder}) serves the database. Run this on its machine.") from None
        asyncio.run(Forgettings(config, database).catch_up(taking_over=writes))
        yield
    finally:
        database.release()
    if lost := database.status().uncommitted:
        raise Busy(f"The database went away, and {lost} change(s) are not stored. Run this again.")


@contextmanager
def editing_workspace(home: Home, *, writes: bool = True) -> Iterator[None]:
    """Hold this while using the persona files or skills. They are the database's first, and are committed after."""
    config = with_database(home)
    instance = running(home) if config else None
    if not config or (instance and instance.url):  # The daemon notices changes by itself.
        yield
        return
    import asyncio

    from symbiote.security.file_taint import FileTaint
    from symbiote.security.mirror import Mirror
    from symbiote.security.workspace import Workspace
    from symbiote.storage.system import open_system

    with ExitStack() as stack:
        try:
            if instance:
                raise Busy("Symbiote is starting or standing by here. Run this on the machine that serves.")
            home.create()
            stack.enter_context(claim(home, Launch()))
            stack.enter_context(holding(config, writes=True))
        except Busy as error:
            if writes:
                raise
            click.echo(f"These are this machine's copies, which may be behind. {error}", err=True)
        else:
            runner, storage = stack.enter_context(asyncio.Runner()), open_storage(config)
            taint = FileTaint(open_system(storage), Workspace(home, config.settings.tools.folders, config.path))
            stack.callback(taint.close)
            runner.run((mirror := Mirror(config, storage, taint)).open())
            stack.callback(lambda: runner.run(mirror.save()))
        yield


def is_cache(state: Path) -> bool:
    from symbiote.storage.files.cache_mark import CacheMark

    return bool((mark := CacheMark.read(state)) and mark.term and not mark.left)


def _check_not_a_cache(state: Path, settings: Path) -> None:
    """As when the daemon is started with --config. A write would part the cache from its database."""
    if is_cache(state):
        raise Invalid(
            f"{state} is the cache of a database, but {settings} has no storage.url. "
            "Start Symbiote, and run this again."
        )
