"""Tells systemd that the daemon is ready, alive or stopping. Without systemd it does nothing."""

import asyncio
import faulthandler
import logging
import os
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Notifier:
    address: str = ""
    watchdog_seconds: float = 0

    @classmethod
    def take(cls) -> "Notifier":
        """Remove systemd's variables from the environment, so that no child speaks for the daemon."""
        address, period, pid = (os.environ.pop(name, "") for name in ("NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID"))
        watched = address and period.isdecimal() and pid in ("", str(os.getpid()))
        return cls(address, int(period) / 1e6 if watched else 0)

    @contextmanager
    def life(self) -> Iterator[Callable[[], None]]:
        """Yields what to call once the daemon serves or stands by. Only the first call counts."""
        beating: asyncio.Task[None] | None = None

        def ready() -> None:
            nonlocal beating
            if not beating:
                self._send("READY=1")
                beating = asyncio.create_task(self._beat())

        try:
            yield ready
        finally:
            if beating:
                beating.cancel()
                self._send("STOPPING=1")

    async def _beat(self) -> None:
        """A task and not a thread: the beats must end when the event loop hangs."""
        if not self.watchdog_seconds:
            return
        faulthandler.enable()  # The watchdog sends SIGABRT, and the journal then shows where the loop stood.
        while True:
            self._send("WATCHDOG=1")
            await asyncio.sleep(self.watchdog_seconds / 4)

    def _send(self, state: str) -> None:
        if sys.platform != "win32" and self.address:
            address = f"\0{self.address[1:]}" if self.address.startswith("@") else self.address
            try:
                with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                    channel.sendto(state.encode(), socket.MSG_DONTWAIT, address)
            except OSError as error:
                log.warning("Cannot send %s to systemd: %s", state, error)
