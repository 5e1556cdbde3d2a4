"""Decides on each connection that a proxy's client asks for, opens it, and keeps the record."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from symbiote.core.tools import ToolError
from symbiote.security.dialer import Dialer, Streams

if TYPE_CHECKING:
    from symbiote.security.proxy.keyring import Keyring

MOST_RECORDED = 200
Veto = Callable[[str], str | None]
"""Given a host, says why it may not be reached, or None if it may."""


class Gate:
    def __init__(self, dialer: Dialer, veto: Veto | None = None) -> None:
        self.dialer = dialer
        self.veto = veto
        self.keyring: Keyring | None = None
        """The secrets to put into the client's requests, if it has any."""
        self._connections: WeakKeyDictionary[asyncio.Task[object], str] = WeakKeyDictionary()
        self.used: list[str] = []
        """The hosts that were reached, in order."""
        self.refused: dict[str, str] = {}
        """For each host whose last connection was refused or failed, why."""

    def check(self, url: str) -> str:
        """The URL's host, if neither the domain lists nor the veto forbid it. Raises ToolError."""
        host = self.dialer.guard.check_url(url)
        if self.veto and (reason := self.veto(host)):
            raise ToolError(reason)
        return host

    def recheck(self) -> None:
        """Cut the open connections that the veto forbids by now."""
        for connection, host in list(self._connections.items()):
            if self.veto and self.veto(host):
                connection.cancel()

    async def open(self, host: str, port: int, *, tls: bool) -> Streams:
        """Raises ToolError. A forbidden name is not looked up, since the look-up alone would carry it out."""
        with self.recording(host):
            checked = self.check(f"http://[{host}]" if ":" in host else f"http://{host}")
            if connection := asyncio.current_task():
                self._connections[connection] = checked
            streams = await self.dialer.open(checked, port, tls=tls)
        if checked not in self.used and len(self.used) < MOST_RECORDED:
            self.used.append(checked)
        return streams

    @contextmanager
    def recording(self, host: str) -> Iterator[None]:
        """Keeps the block's ToolError in `refused`."""
        name = host.lower().removesuffix(".")
        try:
            yield
        except ToolError as error:
            self.refused[name] = str(error)
            if len(self.refused) > MOST_RECORDED:
                del self.refused[next(iter(self.refused))]
            raise
        self.refused.pop(name, None)
