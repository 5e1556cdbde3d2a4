"""Checks the database, without its lock and without changing anything."""

from collections.abc import Iterator
from contextlib import closing

from symbiote.cli.doctor.finding import Finding, ok, warning, with_config, wrong
from symbiote.config.load import Config
from symbiote.core.errors import SymbioteError
from symbiote.storage.files.cache_mark import CacheMark


@with_config
def database(config: Config) -> Iterator[Finding]:
    settings, state = config.settings.storage, config.home.state
    if not settings.url:
        yield ok(f"The state is in files, in {state}.")
        return
    from symbiote.storage.postgres import schema
    from symbiote.storage.postgres.connection import Connection
    from symbiote.storage.postgres.identity import check_same_home

    try:
        with closing(Connection(settings.url, settings.schema_name)) as connection:
            mark = CacheMark.read(state)  # First, since a daemon may be moving both on.
            check_same_home(connection, head := schema.read_head(connection), mark, state)
            if not head or not head.moved_in:
                yield ok(f"The next start moves this home into {connection.place}.")
            else:
                holder = head.holder if schema.is_locked(connection) else "nobody"
                yield ok(f"The state is in {connection.place}, which {holder} serves now.")
            if connection.run("SHOW fsync") != [("on",)]:
                yield warning("The server has fsync off, so a power cut can lose commits.", "Turn it on.")
    except SymbioteError as error:
        yield wrong(str(error), f"See that PostgreSQL is up, and check storage in {config.path}.")
