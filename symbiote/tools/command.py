"""One running command: its process tree, its output and how it ended."""

import asyncio
import codecs
import os
import signal
import subprocess
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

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
        self, text: str, arguments: list[str], env: Mapping[str, str], cwd: Path, timeout: float | None, pty: bool
    ) -> None:
        self.text = text
        self.output = Output()
        self.status = "running"
        self.failed = False
        self._drained = asyncio.Event()
        self._stop: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._task = asyncio.create_task(self._run(arguments, env, cwd, timeout, pty))

    @property
    def running(self) -> bool:
        return not self._task.done()

    async def wait(self, timeout: float | None = None) -> None:
        await asyncio.wait([self._task], timeout=timeout)

    async def kill(self) -> None:
        if not self._stop.done():
            self._stop.set_result(None)
        await self.wait()

    async def _run(
        self, arguments: list[str], env: Mapping[str, str], cwd: Path, timeout: float | None, pty: bool
    ) -> None:
        assert sys.platform != "win32"  # there is no sandbox, so no command gets this far
        try:
            reader, writer = _terminal() if pty else os.pipe()
            try:
                if pty:
                    # Opened by the leader of the new session, the terminal becomes its controlling one.
                    arguments = ["/bin/sh", "-c", 'exec "$@" <>"$0"', os.ttyname(writer), *arguments]
                process = await asyncio.create_subprocess_exec(
                    *(word.encode() if word is self.text else word for word in arguments),  # UTF-8 in any locale
                    env=env,
                    cwd=cwd,
                    stdin=subprocess.DEVNULL,
                    stdout=writer,
                    stderr=writer,
                    start_new_session=True,
                )
                await self._watch(process, reader, writer, timeout)
            finally:
                os.close(reader)
                os.close(writer)
        except (OSError, ValueError) as error:
            self.status, self.failed = f"could not start: {error}", True

    async def _watch(
        self, process: asyncio.subprocess.Process, reader: int, writer: int, timeout: float | None
    ) -> None:
        assert sys.platform != "win32"
        loop = asyncio.get_running_loop()
        # Our copy of the writing end would hide the end of the output. Its number stays taken until _run closes it.
        os.dup2(reader, writer, inheritable=False)
        os.set_blocking(reader, False)
        loop.add_reader(reader, self._read, reader)
        exited = asyncio.create_task(process.wait())
        try:
            endings: list[asyncio.Future[Any]] = [exited, self._stop]
            await asyncio.wait(endings, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
            if exited.done():
                status, self.failed = f"exit code {exited.result()}", exited.result() != 0
            elif self._stop.done():
                status = "killed"
            else:
                status, self.failed = f"timed out after {timeout:g} s and was killed", True
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            try:
                await exited
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._drained.wait(), 1)
            finally:
                loop.remove_reader(reader)
        self.status = status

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


def _terminal() -> tuple[int, int]:
    assert sys.platform != "win32"
    import termios

    reader, writer = os.openpty()
    termios.tcsetwinsize(writer, (40, 120))
    modes = termios.tcgetattr(writer)
    modes[1] &= ~termios.ONLCR  # plain line ends, as from a pipe
    termios.tcsetattr(writer, termios.TCSANOW, modes)
    return reader, writer
