"""Turns a download or a document into text. Parsers meet hostile input, so they run in a process that can be killed."""

import asyncio
import base64
import hashlib
import json
import time
from asyncio.subprocess import PIPE, Process
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any

from symbiote.core.messages import Image
from symbiote.core.tools import ToolError
from symbiote.security.children import child_process, python_module
from symbiote.storage.pictures import Pictures
from symbiote.tools.document_marks import SCAN_MARK, is_document, is_pdf

SECONDS = 30
IDLE_SECONDS = 60
WORN_SECONDS, WORN_BYTES = 10, 5_000_000
MOST_CHARS = 500_000
MOST_DOCUMENT_CHARS = 5_000_000
MOST_WORKERS = 3
MOST_SCANS = 4
KEPT_DOCUMENTS = 4


@dataclass(frozen=True)
class Readable:
    text: str
    links: list[str]


class Worker:
    """One process of `readable_worker`, started by the first request. Close it after one that fails."""

    def __init__(self) -> None:
        self._stack = AsyncExitStack()
        self._process: Process | None = None
        self._seconds, self._bytes = 0.0, 0

    @property
    def worn(self) -> bool:
        """Its limits on CPU and memory hold for its whole life, and the next page must not find them used up."""
        return self._seconds > WORN_SECONDS or self._bytes > WORN_BYTES

    async def ask(self, request: dict[str, object], data: bytes, seconds: float) -> Any:
        if not self._process or self._process.returncode is not None:
            command = python_module("symbiote.tools.readable_worker")
            self._process = await self._stack.enter_async_context(child_process(command, stdin=PIPE, stdout=PIPE))
        requests, answers, started = self._process.stdin, self._process.stdout, time.monotonic()
        assert requests and answers
        try:
            async with asyncio.timeout(seconds):
                requests.write(json.dumps(request | {"size": len(data)}).encode() + b"\n" + data)
                await requests.drain()
                answer = json.loads(await answers.readexactly(int(await answers.readline())))
        except TimeoutError:
            raise ToolError(f"The content could not be read within {seconds:g} seconds.") from None
        except (ConnectionError, EOFError, ValueError):
            raise ToolError("The content is damaged, or too complex to read.") from None
        self._seconds += time.monotonic() - started
        self._bytes += len(data)
        return answer

    async def close(self) -> None:
        await self._stack.aclose()


class Reader:
    def __init__(self, seconds: float = SECONDS, idle_seconds: float = IDLE_SECONDS) -> None:
        self._seconds, self._idle_seconds = seconds, idle_seconds
        self._spare: Worker | None = None
        self._expiry: asyncio.Task[None] | None = None
        self._workers = asyncio.Semaphore(MOST_WORKERS)
        self._kept: dict[bytes, Readable] = {}
        """The latest documents by their content, so that paging parses nothing again."""

    async def read(self, data: bytes, mime: str, charset: str | None, url: str) -> Readable:
        """The text of HTML, a document or a text format, and the absolute URLs in it. Raises ToolError."""
        if is_document(data):
            return await self.document(data, url)
        return Readable(**await self._ask(data, job="page", mime=mime, charset=charset, url=url, most=MOST_CHARS))

    async def document(self, data: bytes, name: str) -> Readable:
        key = (await asyncio.to_thread(hashlib.sha256, data)).digest()
        found = self._kept.pop(key, None)
        found = found or Readable(**await self._ask(data, job="document", name=name, most=MOST_DOCUMENT_CHARS))
        self._kept[key] = found
        if len(self._kept) > KEPT_DOCUMENTS:
            del self._kept[next(iter(self._kept))]
        return found

    async def scans(self, data: bytes, shown: str, pictures: Pictures) -> tuple[Image, ...]:
        """The first scanned pages that `shown`, a part of this document's text, names."""
        pages = [int(number) for number in SCAN_MARK.findall(shown)[:MOST_SCANS]]
        if not (pages and is_pdf(data)):
            return ()
        answer = await self._ask(data, job="scans", pages=pages)
        return tuple([await pictures.put_image(base64.b64decode(each)) for each in answer["pictures"]])

    async def close(self) -> None:
        if worker := self._take_spare():
            await worker.close()

    async def _ask(self, data: bytes, **request: object) -> Any:
        """Loading the parser of pages takes far longer than a page does, so one worker stays for the next."""
        is_page = request["job"] == "page"
        async with self._workers:
            worker = (self._take_spare() if is_page else None) or Worker()
            try:
                answer = await worker.ask(request, data, self._seconds)
                if is_page and not worker.worn and not self._spare:
                    self._spare, self._expiry = worker, asyncio.create_task(self._expire(worker))
            finally:
                if self._spare is not worker:
                    await worker.close()
        if "error" in answer:
            raise ToolError(answer["error"])
        return answer

    def _take_spare(self) -> Worker | None:
        worker, self._spare = self._spare, None
        if worker and self._expiry:
            self._expiry.cancel()
        return worker

    async def _expire(self, worker: Worker) -> None:
        try:
            await asyncio.sleep(self._idle_seconds)
        finally:
            if self._spare is worker:
                self._spare = None
                await worker.close()
