"""Processes that parse what an outsider may have written. Unlike a thread, one can be killed, and holds no GIL."""

import asyncio
import json
import time
from asyncio.subprocess import PIPE, Process
from contextlib import AsyncExitStack
from typing import Any

from symbiote.security.children import child_process, python_module

WORN_SECONDS, WORN_BYTES = 10, 5_000_000


class WorkerDied(Exception):
    """It ended, or sent something other than an answer."""


class Worker:
    """One process of a module that runs `worker_loop.serve`, started by the first request. Close it after a failure."""

    def __init__(self, module: str) -> None:
        self._command = python_module(module)
        self._stack = AsyncExitStack()
        self._process: Process | None = None
        self._seconds, self._bytes = 0.0, 0

    @property
    def worn(self) -> bool:
        """Limits on CPU and memory hold for its whole life, and the next request must not find them used up."""
        return self._seconds > WORN_SECONDS or self._bytes > WORN_BYTES

    async def ask(self, request: dict[str, object], data: bytes, seconds: float) -> Any:
        if not self._process or self._process.returncode is not None:
            self._process = await self._stack.enter_async_context(child_process(self._command, stdin=PIPE, stdout=PIPE))
        requests, answers, started = self._process.stdin, self._process.stdout, time.monotonic()
        assert requests and answers
        try:
            async with asyncio.timeout(seconds):
                requests.write(json.dumps(request | {"size": len(data)}).encode() + b"\n" + data)
                await requests.drain()
                answer = json.loads(await answers.readexactly(int(await answers.readline())))
        except (ConnectionError, EOFError, ValueError) as error:
            raise WorkerDied from error
        self._seconds += time.monotonic() - started
        self._bytes += len(data)
        return answer

    async def close(self) -> None:
        await self._stack.aclose()


class Workers:
    """Loading a parser takes far longer than most inputs do, so one worker stays a while for the next request."""

    def __init__(self, module: str, most: int, seconds: float, idle_seconds: float) -> None:
        self._module, self._seconds, self._idle_seconds = module, seconds, idle_seconds
        self._room = asyncio.Semaphore(most)
        self._spare: Worker | None = None
        self._expiry: asyncio.Task[None] | None = None

    async def ask(self, request: dict[str, object], data: bytes = b"", *, reuse: bool = True) -> Any:
        """Raises TimeoutError or WorkerDied. Without `reuse`, the request has a process to itself."""
        async with self._room:
            worker = (self._take_spare() if reuse else None) or Worker(self._module)
            try:
                answer = await worker.ask(request, data, self._seconds)
                if reuse and not worker.worn and not self._spare:
                    self._spare, self._expiry = worker, asyncio.create_task(self._expire(worker))
                return answer
            finally:
                if self._spare is not worker:
                    await worker.close()

    async def close(self) -> None:
        if worker := self._take_spare():
            await worker.close()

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
