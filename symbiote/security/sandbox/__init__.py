"""Wraps a shell command so that it sees the workspace and the system's programs, and nothing else."""

import asyncio
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from symbiote.config.home import PERSONA_FILES
from symbiote.core.text import shorten
from symbiote.core.tools import ToolError
from symbiote.security.children import clean_environment
from symbiote.security.sandbox.bubblewrap import LINUX_SYSTEM, Bubblewrap
from symbiote.security.sandbox.environment import Environment, proxy_variables, shell_command
from symbiote.security.sandbox.launch import Access, Launch
from symbiote.security.sandbox.owner import Extras, OwnersMachine
from symbiote.security.sandbox.seatbelt import MACOS_SYSTEM, Seatbelt
from symbiote.security.workspace import Workspace

__all__ = ["LINUX_SYSTEM", "MACOS_SYSTEM", "Access", "Launch", "Sandbox"]

_INSTALL = "Install bubblewrap (for example `sudo apt install bubblewrap` or `sudo dnf install bubblewrap`)."
_ALLOW = (
    "It needs unprivileged user namespaces. On Ubuntu 24.04, where AppArmor blocks them, run "
    "`sudo apt install apparmor-profiles && "
    "sudo install -m 644 /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/ && "
    "sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`. "
    "Elsewhere, check the sysctl user.max_user_namespaces; in a container, allow them in its security options."
)


class Sandbox:
    def __init__(self, workspace: Workspace, timezone: str | None = None) -> None:
        self.workspace = workspace
        self._works = False
        self._environment = Environment()
        kind = Seatbelt if sys.platform == "darwin" else Bubblewrap
        self._backend: Seatbelt | Bubblewrap = kind(workspace, self._environment)
        self.follow(timezone)

    def follow(self, timezone: str | None) -> None:
        """Call it also when the workspace's folders have changed."""
        self._machine = OwnersMachine(self.workspace, self._backend.system(), timezone)

    @property
    def has_namespaces(self) -> bool:
        """Whether a command gets mounts and a loopback of its own. Ask `problem` first."""
        return self._works and isinstance(self._backend, Bubblewrap)

    @property
    def can_share_servers(self) -> bool:
        return self.has_namespaces and self._environment.has_python

    async def problem(self) -> str | None:
        """Why commands cannot run, and the cure. Only success is remembered, so a cure needs no restart."""
        if self._works:
            return None
        problem = await asyncio.to_thread(self._probe)
        self._works = problem is None
        return problem

    async def wrap(self, command: str, workdir: Path, access: Access, approved: bool) -> Launch:
        """Where there is no sandbox, a command that the owner has approved runs without one."""
        if not (problem := await self.problem()):
            return await asyncio.to_thread(self._confined, command, workdir, access)
        if not approved:
            raise ToolError(f"Commands need the owner's approval without a sandbox. {problem}")
        port = access.route.address if access.route else None
        proxy = proxy_variables(port, ()) if isinstance(port, int) else {}
        if sys.platform == "win32":
            shell = shutil.which("pwsh") or shutil.which("powershell") or "powershell.exe"
            script = f"[Console]::OutputEncoding = [Text.UTF8Encoding]::new($false)\n{command}"
            kept = clean_environment("PSMODULEPATH") | proxy | {"PYTHONUTF8": "1"}
            return Launch([shell, "-NoProfile", "-NonInteractive", "-Command", script], kept, confined=False)
        extras = await asyncio.to_thread(self._extras, access)
        variables = self._environment.for_command(extras, access.scratch or "/var/empty")
        return Launch(shell_command(command, [], extras.git_config), variables | proxy, confined=False)

    async def python(self, arguments: list[str], folder: Path, approved: bool) -> Launch:
        """Python with no workspace and no network, only this folder. With no sandbox, it needs approval."""
        if not (problem := await self.problem()):
            return self._backend.python(arguments, folder)
        if not approved:
            raise ToolError(f"Code needs the owner's approval without a sandbox. {problem}")
        variables = clean_environment() if sys.platform == "win32" else self._environment.variables(folder, folder)
        return Launch([sys.executable, *arguments], variables, confined=False)

    def _probe(self) -> str | None:
        if sys.platform == "win32":
            return "Windows has no sandbox for commands. Run Symbiote in WSL 2, with bubblewrap installed."
        if not shutil.which(name := self._backend.name):
            return f"{name} is not on PATH. {'Add /usr/bin to PATH.' if sys.platform == 'darwin' else _INSTALL}"
        try:
            if isinstance(self._backend, Bubblewrap):
                usage = subprocess.run(["bwrap", "--help"], env=clean_environment(), capture_output=True, timeout=20)
                self._backend.usage = usage.stdout.decode("utf-8", "replace")
            launch = self._confined("true", self.workspace.root, Access())
            with launch.opened() as (arguments, passed):
                trial = subprocess.run(
                    arguments, env=launch.environment, input=b"", capture_output=True, timeout=20, pass_fds=passed
                )
        except ToolError:
            return None  # The workspace is at fault, which each command reports. That is no reason to run unconfined.
        except (OSError, subprocess.TimeoutExpired) as error:
            return f"{name} did not start: {shorten(str(error), 300)}"
        if trial.returncode == 0:
            return None
        cause = shorten(trial.stderr.decode("utf-8", "replace"), 300)
        return f"{name} does not work here ({cause}). {'' if sys.platform == 'darwin' else _ALLOW}".strip()

    def _confined(self, command: str, workdir: Path, access: Access) -> Launch:
        guarded = self._guarded(access)
        for path in (*self.workspace.private, *guarded):
            if path.is_file() and path.stat().st_nlink > 1:
                raise ToolError(f"{path.name} has a hard link, which a command could use. Replace it with a copy.")
        return self._backend.command(command, workdir, access, guarded, self._extras(access))

    def _extras(self, access: Access) -> Extras:
        extras = self._machine.extras() if access.owner else Extras()
        return replace(extras, readable=[*extras.readable, access.certificates]) if access.certificates else extras

    def _guarded(self, access: Access) -> list[Path]:
        """What steers the agent, and what groups read. They are made if absent, or a command could make them."""
        root = self.workspace.root
        paths = [root / name for name in (*PERSONA_FILES, "skills")]
        if not access.write_groups:
            paths.append(self.workspace.groups)
        for path in paths:
            if path.is_symlink():
                raise ToolError(f"{path.name} is a link, which a command could redirect. Replace it with a copy.")
            if path.name not in PERSONA_FILES and not path.exists():
                path.mkdir(exist_ok=True)
            elif not path.exists():
                path.touch()
        return paths
