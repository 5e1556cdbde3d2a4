"""Drops a client that has stopped reading, and with it all that waits to be sent to it."""

import asyncio
from collections.abc import AsyncIterator
from weakref import WeakKeyDictionary

from aiohttp import web

LOOK_SECONDS, LOOKS = 5.0, 12


def drop_slow_readers(app: web.Application) -> None:
    """A stream waits once 64 kB are unsent, so an amount that stays the same means that nothing is being read."""
    unsent = WeakKeyDictionary[asyncio.Transport, tuple[int, int]]()

    async def note(request: web.Request, _: web.StreamResponse) -> None:
        if request.transport:
            unsent[request.transport] = 0, 0

    def look() -> None:
        for transport, (before, looks) in list(unsent.items()):
            size = transport.get_write_buffer_size()
            looks = looks + 1 if size and size == before else 0
            unsent[transport] = size, looks
            if looks == LOOKS:
                transport.abort()

    async def keep_looking() -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            look()

    async def running(_: web.Application) -> AsyncIterator[None]:
        task = asyncio.create_task(keep_looking())
        yield
        task.cancel()

    app.on_response_prepare.append(note)
    app.cleanup_ctx.append(running)
