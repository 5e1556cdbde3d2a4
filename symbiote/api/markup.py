"""Markdown as HTML, made in a process of its own: a parser's regular expression would hold the GIL, in any thread."""

import asyncio
import logging
from html import escape

from aiohttp import web

from symbiote.security.workers import WorkerDied, Workers

log = logging.getLogger(__name__)
LONGEST = 100_000
SECONDS, IDLE_SECONDS = 10, 600


def as_written(markdown: str) -> str:
    return f"<pre>{escape(markdown)}</pre>" if markdown else ""


class Markup:
    """Texts take turns. The worker starts with the first, and ends when none has come for a while."""

    def __init__(self) -> None:
        self._workers = Workers("symbiote.api.markup_worker", 1, SECONDS, IDLE_SECONDS)
        self._turn = asyncio.Lock()
        self._rendering: asyncio.Task[str] | None = None

    async def render(self, markdown: str) -> str:
        if not markdown or len(markdown) > LONGEST:
            return as_written(markdown)
        # A reader who leaves gives up a place in the queue, but does not take the worker along.
        await self._turn.acquire()
        self._rendering = asyncio.create_task(self._ask(markdown))
        self._rendering.add_done_callback(lambda _: self._turn.release())
        return await asyncio.shield(self._rendering)

    async def close(self, _: web.Application) -> None:
        if self._rendering:
            self._rendering.cancel()
            await asyncio.wait([self._rendering])
        await self._workers.close()

    async def _ask(self, markdown: str) -> str:
        try:
            return await self._workers.ask({"markdown": markdown}) or as_written(markdown)
        except (OSError, WorkerDied) as error:  # also a timeout
            log.warning("A text is shown as it was written, since it could not be rendered: %r", error)
            return as_written(markdown)


MARKUP = web.AppKey("markup", Markup)
