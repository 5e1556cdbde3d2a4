"""All that stands around one command: its sandbox, its proxy, the watch on labels and the guard on repositories."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from pathlib import Path

from symbiote.core.text import shorten
from symbiote.core.tools import ToolContext
from symbiote.security.checkpoints import Checkpoints
from symbiote.security.file_taint import FileTaint, Watch
from symbiote.security.git.guard import GitGuard
from symbiote.security.local_servers import LocalServers
from symbiote.security.neighbour import Neighbour
from symbiote.security.sandbox import Access, Launch, Sandbox
from symbiote.security.workspace import GROUPS

MOST_NOTES = 10
_READ_ONLY = ("Read-only file system", "Device or resource busy", "Operation not permitted")


class Confinement:
    def __init__(
        self,
        ctx: ToolContext,
        network: bool,
        asked: bool,
        sandbox: Sandbox,
        file_taint: FileTaint,
        git: GitGuard,
        servers: LocalServers,
    ) -> None:
        """`asked` says that the call has the access `write_folders`."""
        from symbiote.security.command_network import CommandNetwork  # The proxy would slow every start.

        self._ctx, self._sandbox, self._file_taint, self._git = ctx, sandbox, file_taint, git
        self._asked = asked
        self._servers = servers
        self._neighbour: Neighbour | None = None
        self.watch = Watch(ctx.tainted, network=network)
        self._network = CommandNetwork(ctx, file_taint, self.watch) if network else None
        self._git_notes: list[str] = []
        self._withheld = False
        self._groups_withheld = False
        self._on_trust = False
        self._sealed = False

    @asynccontextmanager
    async def around(self, command: str, workdir: Path, background: bool) -> AsyncIterator[Launch]:
        """Hold this until the command is dead. Raises ToolError if it may not run."""
        ctx, sandbox = self._ctx, self._sandbox
        async with AsyncExitStack() as stack:
            await sandbox.problem()
            scratch = None
            if not sandbox.has_namespaces:
                folder = tempfile.TemporaryDirectory(prefix="symbiote-", ignore_cleanup_errors=True)
                scratch = Path(stack.enter_context(folder)).resolve()
            route = await self._network.open(stack, on_socket=sandbox.has_namespaces) if self._network else None
            access = await self._access()
            if (background or self._servers.any_for(ctx)) and sandbox.can_share_servers:
                self._neighbour = Neighbour(ctx, self.watch, self._file_taint, self._writes(access), access, background)
                stack.callback(self._neighbour.loopback.close)
                access = replace(access, doorman=self._neighbour.loopback.inner.fileno())
            # Entered before the watch begins, so that the guard's own reading does not count as the command's.
            hooks = await stack.enter_async_context(self._git.around(self._git_notes, background))
            self._sealed, self.watch.git_configs = bool(hooks), self._git.configs
            access = replace(access, read_only=[*access.read_only, *hooks], route=route, scratch=scratch)
            certificates = self._network.certificates if self._network else None
            access = replace(access, owner=ctx.sender.is_owner, certificates=certificates)
            launch = await sandbox.wrap(command, workdir, access, ctx.approved)
            if self._network:
                launch = replace(launch, environment={**launch.environment, **self._network.variables})
            self.watch.untrusted = not launch.confined  # Nothing keeps such a command from the network.
            stack.push_async_callback(self._file_taint.end, self.watch)
            await self._file_taint.begin(self.watch)
            if self._neighbour:
                await stack.enter_async_context(self._servers.joined(self._neighbour))
            yield launch

    async def new_servers(self) -> list[str]:
        """A note on each server of this chat that the model has not been told of."""
        return await self._servers.announce(self._ctx) if self._servers.any_for(self._ctx) else []

    def _writes(self, access: Access) -> frozenset[str]:
        space = self._sandbox.workspace
        may = {
            "folders": access.write_folders and bool(space.folders),
            GROUPS: access.write_groups and any(space.groups.glob("*")),
        }
        return frozenset(name for name in may if may[name])

    def breach(self) -> str | None:
        """Why the command must be killed now, if it must."""
        if self._on_trust and self._file_taint.used_label(self.watch):
            return "it may have read an untrusted file, and could change what has no undo. Run it again to ask"
        return None

    async def _access(self) -> Access:
        """A clean turn's command may run a planted script, so while labels exist it has to ask for what has no undo."""
        ctx, space = self._ctx, self._sandbox.workspace
        wary = not ctx.tainted and not ctx.may_use_labelled and self._file_taint.any_labelled
        unsaved = await ctx.use(Checkpoints).too_large(ctx) if wary or not ctx.may_write_folders else []
        has_groups = wary and space.groups.is_dir()
        if wary and self._asked:
            self._on_trust = bool(unsaved) or has_groups
            return Access()
        self._withheld = bool(unsaved) or has_groups or (not ctx.may_write_folders and bool(space.folders))
        self._groups_withheld = ctx.tainted
        return Access(
            write_folders=ctx.may_write_folders and not any(path in space.folders for path in unsaved),
            write_groups=not (ctx.tainted or has_groups),
            read_only=[path for path in unsaved if path not in space.folders],
        )

    def take_notes(self, output: str) -> list[str]:
        """What the model should know beside this output, since the last call."""
        notes = [shorten(note, 500) for note in self._git_notes[:MOST_NOTES]]
        if notes and (self.watch.beside_exposed or self.watch.tainted):
            self.watch.untrusted = True  # They hold names that an outsider may have chosen.
        self._git_notes.clear()
        if self._neighbour:
            notes += sorted(self._neighbour.notes)[:MOST_NOTES]
            self._neighbour.notes.clear()
        self._file_taint.printed(self.watch, output)
        if any(error in output for error in _READ_ONLY):
            if self._withheld:
                notes.append(
                    "The owner's folders and what cannot be undone are read-only, for fear of untrusted text. "
                    'To change them, run the command again with access: ["write_folders"].'
                )
            if self._groups_withheld and GROUPS in output:
                notes.append("After untrusted text, the groups' folders are read-only to commands. Use write or edit.")
            if self._sealed and "hooks" in output:
                notes.append("A repository's hooks are read-only: only the owner may change them.")
        return [*notes, *(self._network.take_notes() if self._network else ())]
