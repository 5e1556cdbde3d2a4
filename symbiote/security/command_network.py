"""One command's proxy: what it lets through, and what it tells the model."""

import asyncio
import tempfile
from contextlib import AsyncExitStack
from pathlib import Path

from symbiote.core.text import shorten
from symbiote.core.tools import ToolContext, ToolError
from symbiote.security.dialer import Dialer
from symbiote.security.file_taint import FileTaint, Watch
from symbiote.security.hosts import matches
from symbiote.security.proxy.gate import Gate
from symbiote.security.proxy.keyring import Keyring
from symbiote.security.proxy.server import FilteringProxy
from symbiote.security.sandbox.launch import Route
from symbiote.security.secrets import BUNDLE_VARIABLES, Secrets

MOST_REPORTED = 10
_LABELLED = (
    "the command may have read a file that holds an outsider's words. If it needs such files, run it again with "
    'access: ["untrusted_files"], which asks the owner. If it needs none, another program may have read one.'
)


class CommandNetwork:
    def __init__(self, ctx: ToolContext, file_taint: FileTaint, watch: Watch) -> None:
        self._ctx, self._file_taint, self._watch = ctx, file_taint, watch
        self._gate = Gate(ctx.use(Dialer), self._veto)
        self._proxy = FilteringProxy(self._gate)
        self._connected = False
        self._cut: asyncio.Task[None] | None = None
        self._cut_reported = False
        self.variables: dict[str, str] = {}
        """Once open, what to set over the command's other variables: placeholders, and where `certificates` is."""
        self.certificates: Path | None = None
        """Once open, a file that the command must be able to read at this same path, and not write."""
        if not ctx.may_use_labelled:
            watch.on_use = self._cut_connections

    async def open(self, stack: AsyncExitStack, *, on_socket: bool) -> Route:
        """Listen until the stack closes."""
        stack.push_async_callback(self._proxy.close)
        await self._lend_secrets(stack)
        if not on_socket:
            return Route(await self._proxy.listen_on_port())
        # Not in the home or TMPDIR: a socket's path is at most 107 bytes.
        path = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="symbiote-", dir="/tmp")), "proxy")
        await self._proxy.listen_on_socket(path)
        return Route(path, await self._own_loopback())

    def take_notes(self) -> list[str]:
        """What was refused since the last call."""
        reasons = list(self._gate.refused.values())
        self._gate.refused.clear()
        notes = [f"Network: {shorten(reason, 500)}" for reason in reasons[:MOST_REPORTED]]
        if len(reasons) > MOST_REPORTED:
            notes.append(f"Network: {len(reasons) - MOST_REPORTED} more hosts were not reached.")
        if self._cut and not self._cut_reported:
            self._cut_reported = True
            notes.append(f"The network was cut off: {_LABELLED}")
        return notes

    async def _lend_secrets(self, stack: AsyncExitStack) -> None:
        if self._ctx.secrets is None:
            return
        secrets = self._ctx.use(Secrets)
        authority = await secrets.authority()
        self._gate.keyring = Keyring(secrets.all, self._ctx.secrets, authority)
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="symbiote-"))
        self.certificates = Path(folder).resolve() / "certificates.pem"
        await asyncio.to_thread(self.certificates.write_bytes, authority.bundle)
        self.variables.update(dict.fromkeys(BUNDLE_VARIABLES, str(self.certificates)), **secrets.variables())

    def _veto(self, host: str) -> str | None:
        if not self._ctx.may_use_labelled and self._file_taint.used_label(self._watch):
            return f"{host} is refused: {_LABELLED}"
        if self._ctx.hosts is not None and not matches(host, self._ctx.hosts):
            return f"{host} is refused: the owner has not approved it. To ask, run the command again with it in hosts."
        self._connected = True
        self._file_taint.connected(self._watch)
        return None

    def _cut_connections(self) -> None:
        if self._connected:
            self._cut = asyncio.create_task(self._proxy.close())

    async def _own_loopback(self) -> list[str]:
        """These names mean the command's own servers, unless the owner has opened the machine's loopback."""
        guard = self._gate.dialer.guard
        try:
            await guard.resolve("127.0.0.1", 80)
        except ToolError:
            return [host for host in ("localhost", "127.0.0.1") if not guard.is_listed(host)]
        return []
