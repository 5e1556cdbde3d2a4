"""Markdown as HTML, made in a process of its own: a parser's regular expression would hold the GIL, in any thread."""

import asyncio
import json
import logging
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from html import escape

from aiohttp import web

from symbiote.security.children import child_process, python_module

log = logging.getLogger(__name__)
LONGEST = 100_000
LONGEST_ANSWER = 64 << 20
SECONDS, IDLE_SECONDS = 10, 600
Job = tuple[str, asyncio.Future[str]]


def as_written(markdown: str) -> str:
    return f"<pre>{escape(markdown)}</pre>" if markdown else ""


class Markup:
    """Texts take turns. The worker starts with the first, and ends when none has come for a while."""

    def __init__(self) -> None:
        self._jobs = asyncio.Queue[Job]()
        self._serving: asyncio.Task[None] | None = None

    async def render(self, markdown: str) -> str:
        if not markdown or len(markdown) > LONGEST:
            return as_written(markdown)
        self._serving = self._serving or asyncio.create_task(self._serve())
        html: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._jobs.put_nowait((markdown, html))
        return await html

    async def close(self, _: web.Application) -> None:
        if self._serving:
            self._serving.cancel()
            await asyncio.wait([self._serving])

    async def _serve(self) -> None:
        command = python_module("symbiote.api.markup_worker")
        while True:
            markdown, html = await self._jobs.get()
            try:
                async with child_process(command, stdin=PIPE, stdout=PIPE, limit=LONGEST_ANSWER) as worker:
                    while True:
                        if not html.done():
                            _settle(html, await _ask(worker, markdown) or as_written(markdown))
                        if not (job := await self._next()):
                            break
                        markdown, html = job
            except (OSError, ValueError) as error:  # also a timeout, or a worker that died
                log.warning("A text is shown as it was written, since it could not be rendered: %r", error)
                _settle(html, as_written(markdown))

    async def _next(self) -> Job | None:
        with suppress(TimeoutError):
            async with asyncio.timeout(IDLE_SECONDS):
                return await self._jobs.get()
        return None


MARKUP = web.AppKey("markup", Markup)


async def _ask(worker: Process, markdown: str) -> str:
    assert worker.stdin and worker.stdout
    async with asyncio.timeout(SECONDS):
        worker.stdin.write(json.dumps(markdown).encode() + b"\n")
        return str(json.loads(await worker.stdout.readline()))


def _settle(html: asyncio.Future[str], value: str) -> None:
    if not html.done():  # Its reader may have left.
        html.set_result(value)
