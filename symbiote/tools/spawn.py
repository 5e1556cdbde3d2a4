"""Starts a command's process on POSIX. A spare sandbox waits for the next command, since building one takes longest."""

import asyncio
import os
import re
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from symbiote.core.errors import SymbioteError
from symbiote.security.children import child_process
from symbiote.security.sandbox import Launch

SPARE_SECONDS = 30
_FITS_SPARE = re.compile(r"[^\x00-\x08\x0b-\x1f\x7f]{1,1000}")
"""What a pipe takes at once, and bash reads back unchanged."""


@dataclass(frozen=True)
class Spawned:
    process: Process
    output: int
    """The descriptor from which its output is read."""
    stack: AsyncExitStack
    """Closing it kills the process, with all that it has started."""


class Spawner:
    def __init__(self) -> None:
        self._spare: tuple[Launch, Spawned] | None = None
        self._wanted: Launch | None = None
        self._changed = asyncio.Event()
        self._keeper: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def running(self, text: str, launch: Launch, cwd: Path, pty: bool) -> AsyncIterator[Spawned]:
        spawned = (None if pty else self._use_spare(text, launch)) or await _spawn(launch, cwd, text, pty)
        async with spawned.stack:
            yield spawned
        if launch.waiting:
            self._want(launch)

    async def close(self) -> None:
        """Call it once the commands have ended."""
        if self._keeper:
            self._want(None)
            await self._keeper

    def _use_spare(self, text: str, launch: Launch) -> Spawned | None:
        """Only if it is just what would be built now."""
        if not (self._spare and launch.waiting and _FITS_SPARE.fullmatch(text)):
            return None
        built, spawned = self._spare
        same = (built.waiting, built.environment, built.stamps) == (launch.waiting, launch.environment, launch.stamps)
        if not (same and spawned.process.stdin and spawned.process.returncode is None):
            return None
        spawned.process.stdin.write(text.encode() + b"\0")
        self._spare = None
        return spawned

    def _want(self, launch: Launch | None) -> None:
        self._wanted = launch
        self._changed.set()
        if not self._keeper or self._keeper.done():
            self._keeper = asyncio.create_task(self._keep_spare())

    async def _keep_spare(self) -> None:
        # On Python 3.11, `wait_for` can swallow a cancellation.
        while (launch := self._wanted) and self._keeper and not self._keeper.cancelling():
            self._wanted = None
            self._changed.clear()
            try:
                with suppress(OSError, SymbioteError):  # The next command meets the same fault, and reports it.
                    async with asyncio.timeout(2):  # If the loop is shut down during a start, asyncio waits for ever.
                        self._spare = launch, await _spawn(replace(launch, arguments=launch.waiting), Path("/"))
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._changed.wait(), SPARE_SECONDS)
            finally:
                unused, self._spare = self._spare, None
                if unused:
                    await unused[1].stack.aclose()


async def _spawn(launch: Launch, cwd: Path, text: str | None = None, pty: bool = False) -> Spawned:
    """With no text, it is to read its command."""
    if sys.platform == "win32":
        raise NotImplementedError
    async with AsyncExitStack() as stack:
        reader, writer = _terminal() if pty else os.pipe()
        stack.callback(os.close, reader)
        try:
            with launch.opened() as (arguments, passed):
                if pty:
                    # Opened by the leader of the new session, the terminal becomes its controlling one.
                    arguments = ["/bin/sh", "-c", 'exec "$@" <>"$0"', os.ttyname(writer), *arguments]
                words = [word.encode() if word is text else word for word in arguments]  # UTF-8 in any locale
                stdin, env = PIPE if text is None else DEVNULL, launch.environment
                started = child_process(
                    words, env=env, cwd=cwd, stdin=stdin, stdout=writer, stderr=writer, pass_fds=passed
                )
                process = await stack.enter_async_context(started)
        finally:
            os.close(writer)  # Our copy would hide the end of the output.
        os.set_blocking(reader, False)
        return Spawned(process, reader, stack.pop_all())


def _terminal() -> tuple[int, int]:
    if sys.platform == "win32":
        raise NotImplementedError
    import termios

    reader, writer = os.openpty()
    termios.tcsetwinsize(writer, (40, 120))
    modes = termios.tcgetattr(writer)
    modes[1] &= ~termios.ONLCR  # plain line ends, as from a pipe
    termios.tcsetattr(writer, termios.TCSANOW, modes)
    return reader, writer
