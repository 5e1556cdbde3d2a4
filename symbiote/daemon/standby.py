"""Becoming the one daemon of a database: at once, or after standing by."""

import asyncio
import logging
import time
from collections.abc import Callable

from symbiote.config.load import Config
from symbiote.core.errors import StorageError
from symbiote.daemon.forgettings import Forgettings
from symbiote.memory.log import RECORDS
from symbiote.memory.replica import warm_index
from symbiote.storage import open_database
from symbiote.storage.postgres.errors import Held

log = logging.getLogger(__name__)

POLL_SECONDS = 0.5
INDEX_SECONDS = 1.0
HEAD_START = 3.0
"""After an outage the lock is free. The daemon that had it may hold unsent commits, so it gets to take it first."""


async def take_storage(config: Config) -> None:
    """Call it before the parts are built, and close the storage afterwards even if it raises."""
    if storage := open_database(config):
        from symbiote.storage.postgres.connection import LEASE

        # After a reboot, the server still keeps this home's old session for a while.
        await asyncio.to_thread(storage.claim, LEASE + 2 if storage.local.cache_mark.exists() else 1)
        await Forgettings(config, storage).catch_up(taking_over=True)


async def stand_by(config: Config, report: Callable[[str], None]) -> None:
    """Follow the database until its lock is ours. `report` is told whenever the reason to wait changes."""
    storage = open_database(config)
    assert storage
    forgettings, reported = Forgettings(config, storage), ""
    away, behind, not_before = False, True, 0.0
    while True:
        reason = reported
        try:
            if not away and time.monotonic() >= not_before:
                try:
                    await asyncio.to_thread(storage.claim, 0)
                    return
                except Held as held:
                    reason = f"The database is served by {held.holder}."
            changes = await asyncio.to_thread(storage.follow)
            if away:
                away, not_before = False, time.monotonic() + HEAD_START
            dropped = await forgettings.catch_up()
            if behind or dropped or RECORDS in changes.appended | changes.rewritten:
                behind = await asyncio.to_thread(warm_index, storage, INDEX_SECONDS)
        except (StorageError, OSError) as error:
            reason, away, behind = config.redact(f"It cannot take over for now. {error}"), True, True
        if reason != reported:
            log.info("Standing by. %s", reason)
            report(reported := reason)
        await asyncio.sleep(POLL_SECONDS if away or not behind else 0)


async def deposed(config: Config) -> StorageError:
    """Returns why, once this daemon may never write again. With files that never happens."""
    storage = open_database(config)
    return await (storage.deposed() if storage else asyncio.Future[StorageError]())
