"""Each session's commands, in the foreground and the background."""

import asyncio
import secrets
from dataclasses import replace

from symbiote.core.text import shorten
from symbiote.core.tools import ToolContext, ToolError, ToolResult
from symbiote.security.confinement import Confinement
from symbiote.security.file_taint import FileTaint
from symbiote.security.git.guard import GitGuard
from symbiote.security.local_servers import LocalServers
from symbiote.security.sandbox import Sandbox
from symbiote.tools.command import Command
from symbiote.tools.spawn import Spawner

MAX_BACKGROUND = 16
BACKGROUND_TIMEOUT = 86_400
MAX_FINISHED = 32
MAX_COMMAND_BYTES = 100_000


class Processes:
    def __init__(self, sandbox: Sandbox, file_taint: FileTaint, git: GitGuard) -> None:
        self.servers = LocalServers()
        self._git = git
        self._file_taint = file_taint
        self._sandbox = sandbox
        self._spawner = Spawner()
        self._foreground: dict[Command, str] = {}
        self._background: dict[tuple[str, str], Command] = {}

    async def run(
        self,
        ctx: ToolContext,
        text: str,
        *,
        workdir: str,
        timeout: float,
        pty: bool = False,
        network: bool = False,
        folders: bool = False,
    ) -> ToolResult:
        """Run a command to its end. Cancelling this kills it, with all that it started."""
        command = self._launch(ctx, text, workdir, timeout, pty, network, folders)
        self._foreground[command] = ctx.session_id
        try:
            await command.wait()
        finally:
            del self._foreground[command]
            await command.kill()
        if command.refusal:
            raise command.refusal
        return await _report(command)

    async def start(
        self,
        ctx: ToolContext,
        text: str,
        *,
        workdir: str,
        timeout: float | None = None,
        pty: bool = False,
        network: bool = False,
        folders: bool = False,
    ) -> str:
        """Start a command in the background and return its id."""
        command = self._launch(
            ctx, text, workdir, timeout or BACKGROUND_TIMEOUT, pty, network, folders, background=True
        )
        finished = [key for key, other in self._background.items() if not other.running]
        for key in finished[:-MAX_FINISHED]:
            del self._background[key]
        # Random, so that an id from before a restart does not name a new process.
        process_id = f"p{secrets.token_hex(3)}"
        self._background[ctx.session_id, process_id] = command
        await command.started.wait()
        if command.refusal:
            del self._background[ctx.session_id, process_id]
            raise command.refusal
        return process_id

    async def poll(self, session_id: str, process_id: str, timeout: float) -> ToolResult:
        """The output since the last poll, after waiting at most `timeout` seconds for the command to end."""
        command = self._find(session_id, process_id)
        await command.wait(timeout)
        return await self._report_later(command)

    async def kill(self, session_id: str, process_id: str) -> ToolResult:
        command = self._find(session_id, process_id)
        await command.kill()
        return replace(await self._report_later(command), failed=False)

    async def listing(self, session_id: str) -> ToolResult:
        commands = self.background(session_id)
        # Only the command lines are shown, which an outsider can have steered only through a tainted turn.
        untrusted = any(command.confinement.watch.tainted for command in commands.values())
        lines = [f"{name} [{command.status}] {shorten(command.text, 120)}" for name, command in commands.items()]
        return ToolResult("\n".join(lines) or "No background processes.", untrusted=untrusted)

    def background(self, session_id: str) -> dict[str, Command]:
        return {name: command for (session, name), command in self._background.items() if session == session_id}

    async def stop(self, session_id: str) -> None:
        """Kill all of a session's commands."""
        foreground = [command for command, session in self._foreground.items() if session == session_id]
        await asyncio.gather(*(command.kill() for command in (*foreground, *self.background(session_id).values())))

    async def stop_background(self) -> None:
        await asyncio.gather(*(command.kill() for command in self._background.values()))

    async def close(self) -> None:
        await asyncio.gather(*(command.kill() for command in (*self._foreground, *self._background.values())))
        await self._spawner.close()
        self._file_taint.close()

    def _launch(
        self,
        ctx: ToolContext,
        text: str,
        workdir: str,
        timeout: float,
        pty: bool,
        network: bool,
        folders: bool,
        background: bool = False,
    ) -> Command:
        if len(text.encode(errors="replace")) > MAX_COMMAND_BYTES:
            raise ToolError(f"A command is at most {MAX_COMMAND_BYTES:,} bytes. Write it to a file and run that.")
        folder = self._sandbox.workspace.resolve(workdir)
        if not folder.is_dir():
            raise ToolError(f"workdir {workdir} is not a folder.")
        if background and sum(command.running for command in self._background.values()) >= MAX_BACKGROUND:
            raise ToolError(f"{MAX_BACKGROUND} background processes are running. End one with process_kill first.")
        confinement = Confinement(ctx, network, folders, self._sandbox, self._file_taint, self._git, self.servers)
        return Command(text, confinement, self._spawner, folder, timeout, pty, background)

    async def _report_later(self, command: Command) -> ToolResult:
        report = await _report(command)
        await self._file_taint.refresh()
        return replace(report, untrusted=command.confinement.watch.untrusted)

    def _find(self, session_id: str, process_id: str) -> Command:
        if command := self._background.get((session_id, process_id)):
            return command
        raise ToolError(
            f"This chat has no process {shorten(process_id, 40)}; a restart ends them all. See process_list."
        )


async def _report(command: Command) -> ToolResult:
    servers = await command.confinement.new_servers()
    output = command.output.take().removesuffix("\n")
    notes = [f"[{note}]" for note in (*command.confinement.take_notes(output), *servers, command.status)]
    text = "\n".join([output or "(no output)", *notes])
    return ToolResult(text, command.failed, untrusted=command.confinement.watch.untrusted)
