"""One running command: its process tree, its output and how it ended."""

import asyncio
import codecs
import os
import sys
import threading
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any

from symbiote.core.errors import SymbioteError
from symbiote.core.tools import ToolError
from symbiote.security.children import child_process, kill_tree
from symbiote.security.confinement import Confinement
from symbiote.security.limits import excess
from symbiote.tools.spawn import Spawner

KEPT_CHARACTERS = 1_000_000
"""Of the start of the output, and again of its end."""


class Output:
    """Text that nobody has taken yet. Of too much, the middle is dropped."""

    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._head = self._tail = ""
        self._size = 0

    def add(self, data: bytes) -> None:
        """Empty data marks the end."""
        text = self._decoder.decode(data, final=not data)
        room = KEPT_CHARACTERS - len(self._head)
        self._head += text[:room]
        self._tail = (self._tail + text[room:])[-KEPT_CHARACTERS:]
        self._size += len(text)

    def take(self) -> str:
        dropped = self._size - len(self._head) - len(self._tail)
        text = self._head + (f"\n[… {dropped:,} characters of output dropped]\n" if dropped else "") + self._tail
        self._head, self._tail, self._size = "", "", 0
        return text


class Command:
    """Starts at once. Make it on the event loop: bubblewrap dies with the thread that started it."""

    def __init__(
        self,
        text: str,
        confinement: Confinement,
        spawner: Spawner,
        cwd: Path,
        timeout: float | None,
        pty: bool,
        background: bool,
    ) -> None:
        self.text = text
        self.confinement = confinement
        self._spawner, self._timeout = spawner, timeout
        self.output = Output()
        self.status = "running"
        self.failed = False
        self.started = asyncio.Event()
        """It is in its sandbox, or will never be."""
        self.refusal: ToolError | None = None
        self._drained = asyncio.Event()
        self._stop: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self._run(cwd, pty, background))

    @property
    def running(self) -> bool:
        return not self._task.done()

    async def wait(self, timeout: float | None = None) -> None:
        await asyncio.wait([self._task], timeout=timeout)

    async def kill(self) -> None:
        if not self._stop.done():
            self._stop.set_result(None)
        await self.wait()

    async def _run(self, cwd: Path, pty: bool, background: bool) -> None:
        try:
            async with self.confinement.around(self.text, cwd, background) as self._launch:
                self.started.set()
                status = await (self._run_windows(cwd) if sys.platform == "win32" else self._run_posix(cwd, pty))
        except (OSError, ValueError, SymbioteError) as error:
            status, self.failed = f"could not run: {error}", True
            if isinstance(error, ToolError) and not self.started.is_set():
                self.refusal = error
        finally:
            self.started.set()
        self.status = status

    async def _run_posix(self, cwd: Path, pty: bool) -> str:
        loop = asyncio.get_running_loop()
        async with self._spawner.running(self.text, self._launch, cwd, pty) as spawned:
            loop.add_reader(spawned.output, self._read, spawned.output)
            try:
                return await self._supervise(spawned.process)
            finally:
                loop.remove_reader(spawned.output)

    async def _run_windows(self, cwd: Path) -> str:
        loop = asyncio.get_running_loop()
        reader, writer = os.pipe()

        def pump() -> None:
            with open(reader, "rb", buffering=0) as file, suppress(RuntimeError):  # the loop may close first
                while data := file.read(1 << 16):
                    loop.call_soon_threadsafe(self.output.add, data)
                loop.call_soon_threadsafe(self._drained.set)

        threading.Thread(target=pump, daemon=True).start()
        async with AsyncExitStack() as stack:
            try:
                words, env = self._launch.arguments, self._launch.environment
                started = child_process(words, env=env, cwd=cwd, stdout=writer, stderr=writer)
                process = await stack.enter_async_context(started)
            finally:
                os.close(writer)
            return await self._supervise(process)

    async def _supervise(self, process: asyncio.subprocess.Process) -> str:
        exited = asyncio.create_task(process.wait())
        guards = [asyncio.create_task(self._guard_files()), asyncio.create_task(_guard_limits(process.pid))]
        try:
            endings: list[asyncio.Future[Any]] = [exited, self._stop, *guards]
            await asyncio.wait(endings, timeout=self._timeout, return_when=asyncio.FIRST_COMPLETED)
            if cause := next((guard.result() for guard in guards if guard.done()), None):
                self.failed = True
                return f"killed because {cause}"
            if exited.done():
                breach = self._launch.breach()
                self.failed = exited.result() != 0
                return f"exit code {exited.result()}" + (f"; {breach}" if breach else "")
            if self._stop.done():
                return "killed"
            self.failed = True
            return f"timed out after {self._timeout:g} s and was killed"
        finally:
            for guard in guards:
                guard.cancel()
            await kill_tree(process)
            await exited
            with suppress(TimeoutError):
                await asyncio.wait_for(self._drained.wait(), 1)

    async def _guard_files(self) -> str:
        while not (cause := self._launch.breach() or self.confinement.breach()):
            await asyncio.sleep(0.02)
        return cause

    def _read(self, reader: int) -> None:
        try:
            data = os.read(reader, 1 << 16)
        except BlockingIOError:
            return
        except OSError:  # how a terminal says that its other end has closed
            data = b""
        self.output.add(data)
        if not data:
            asyncio.get_running_loop().remove_reader(reader)
            self._drained.set()


async def _guard_limits(leader: int) -> str:
    while True:
        await asyncio.sleep(0.5)
        if sys.platform == "linux" and (cause := await asyncio.to_thread(excess, leader)):
            return cause
