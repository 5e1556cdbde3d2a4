"""Wraps a shell command so that it sees the workspace and the system's programs, and nothing else."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from symbiote.config.home import PERSONA_FILES
from symbiote.core.text import shorten
from symbiote.core.tools import ToolError
from symbiote.security.workspace import Workspace

_LINUX_SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/run/current-system/sw"]
_LINUX_ETC = [
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "passwd", "group", "nsswitch.conf", "os-release"),
    *("localtime", "timezone", "terminfo", "fonts", "mime.types", "hosts", "resolv.conf", "services", "protocols"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "pki/tls/certs", "pki/tls/cert.pem"),
    *("pki/ca-trust", "crypto-policies"),
]
_MACOS_SYSTEM = [
    *("/usr", "/bin", "/sbin", "/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes"),
    *("/Library/Developer", "/Library/Frameworks", "/Applications/Xcode.app", "/opt/homebrew", "/private/etc"),
    *("/private/var/db/timezone", "/private/var/db/dyld", "/private/var/select"),
]
_PATH = "/usr/local/bin:/opt/homebrew/bin:/usr/bin:/bin:/usr/sbin:/sbin:/run/current-system/sw/bin"
_INSTALL = "Install bubblewrap (for example `sudo apt install bubblewrap` or `sudo dnf install bubblewrap`)."
_ALLOW = (
    "It needs unprivileged user namespaces: on Ubuntu, load the AppArmor profile bwrap-userns-restrict; "
    "elsewhere, check the sysctl user.max_user_namespaces; in a container, allow them in its security options."
)


class Sandbox:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self._works = False
        self._name = "sandbox-exec" if sys.platform == "darwin" else "bwrap"
        python = Path(sys.base_prefix).resolve()
        # Many commands want a Python, but one that was installed straight into a personal folder would expose it.
        personal = (Path.home() / ".local").is_relative_to(python)
        self._python = [] if personal or python.is_relative_to("/usr") else [python]
        path = ":".join([*(str(prefix / "bin") for prefix in self._python), _PATH])
        # The sandbox program gets this too: bubblewrap's own environment can be read from inside.
        self.environment = {
            "PATH": path,
            "HOME": str(workspace.root),
            "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
            "TMPDIR": str(workspace.root / ".tmp") if sys.platform == "darwin" else "/tmp",
            "TERM": "dumb",
            "PAGER": "cat",
            "PYTHONUNBUFFERED": "1",
        }

    async def problem(self) -> str | None:
        """Why commands cannot run, and the cure. Only success is remembered, so a cure needs no restart."""
        if self._works:
            return None
        problem = await asyncio.to_thread(self._probe)
        self._works = problem is None
        return problem

    async def wrap(self, command: str, workdir: Path, network: bool) -> list[str]:
        """The arguments that run a command in the sandbox. Start them with `environment`, in a new session."""
        if problem := await self.problem():
            raise ToolError(f"Commands are refused without a sandbox. {problem}")
        return await asyncio.to_thread(self._arguments, command, workdir, network)

    def _probe(self) -> str | None:
        if sys.platform == "win32":
            return "Windows has no sandbox for commands. Run Symbiote in WSL 2, with bubblewrap installed."
        if not shutil.which(self._name):
            return f"{self._name} is not on PATH. {'Add /usr/bin to PATH.' if sys.platform == 'darwin' else _INSTALL}"
        try:
            arguments = self._arguments("true", self.workspace.root, network=False)
            trial = subprocess.run(
                arguments, env=self.environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=20
            )
        except (OSError, subprocess.TimeoutExpired, ToolError) as error:
            return f"{self._name} did not start: {shorten(str(error), 300)}"
        if trial.returncode == 0:
            return None
        cause = shorten(trial.stderr.decode("utf-8", "replace"), 300)
        return f"{self._name} does not work here ({cause}). {'' if sys.platform == 'darwin' else _ALLOW}".strip()

    def _arguments(self, command: str, workdir: Path, network: bool) -> list[str]:
        if sys.platform == "darwin":
            Path(self.environment["TMPDIR"]).mkdir(exist_ok=True)
            options = ["-p", self._profile(network)]
        else:
            options = [*self._mounts(), "--chdir", str(workdir), "--unshare-all", "--die-with-parent"]
            options += ["--cap-drop", "ALL", *(["--share-net"] if network else []), "--"]
        shell = shutil.which("bash", path=_PATH) or "/bin/sh"
        return [shutil.which(self._name) or self._name, *options, shell, "-c", command]

    def _guarded(self) -> list[Path]:
        """The files that steer the agent. They are made if absent, or a command could make them."""
        root = self.workspace.root
        paths = [root / name for name in (*PERSONA_FILES, "skills")]
        for path in paths:
            if path.is_symlink():
                raise ToolError(f"{path.name} is a link, which a command could redirect. Replace it with a copy.")
            if path.name == "skills" and not path.exists():
                path.mkdir(exist_ok=True)
            elif not path.exists():
                path.touch()
        return paths

    def _mounts(self) -> list[str]:
        space = self.workspace
        system = [*map(Path, _LINUX_SYSTEM), *(Path("/etc", name) for name in _LINUX_ETC), *self._python]
        writable = [root for root in space.roots if root.is_dir()]
        mounts: dict[Path, list[str | Path]] = {path: ["--ro-bind-try", path, path] for path in system}
        mounts[Path("/tmp")] = ["--tmpfs", Path("/tmp")]
        mounts |= {path: ["--bind", path, path] for path in writable}
        guarded = self._guarded()
        secret = [path for path in (space.home, *space.private) if path.exists() and path != space.root]
        for path in (*secret, *guarded):
            # A mount point cannot be renamed, so no command can move a path away from the next command's mask.
            for parent in path.parents:
                if any(root in parent.parents and space.reaches(root, parent) for root in writable):
                    mounts[parent] = ["--bind", parent, parent]
        masked: list[Path] = []
        for path in secret:
            above = max((place for place in mounts if path.is_relative_to(place)), default=None)
            if above and mounts[above][0] != "--tmpfs":
                mounts[path] = ["--tmpfs", path] if path.is_dir() else ["--ro-bind", os.devnull, path]
                masked += [path] if path.is_dir() else []
        mounts |= {path: ["--ro-bind", path, path] for path in guarded}
        mounts |= {Path("/proc"): ["--proc", "/proc"], Path("/dev"): ["--dev", "/dev"]}
        words = [word for place in sorted(mounts) for word in mounts[place]]
        for path in masked if Path("/") in mounts else (*masked, Path("/")):
            words += ["--remount-ro", path]
        return list(map(str, words))

    def _profile(self, network: bool) -> str:
        """A Seatbelt profile. The last rule that matches decides."""

        def under(*paths: Path | str, kind: str = "subpath") -> str:
            return " ".join(f"({kind} {json.dumps(str(path), ensure_ascii=False)})" for path in paths)

        space = self.workspace
        inside = [root for root in space.roots if space.home in root.parents]
        above = sorted({parent for path in (*space.private, space.root / "skills") for parent in path.parents})
        devices = under("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/fd")
        rules = [
            "(version 1) (deny default) (allow process-exec process-fork file-read-metadata)",
            "(allow signal process-info* (target same-sandbox))",
            '(allow sysctl-read) (deny sysctl-read (sysctl-name-prefix "kern.proc"))',
            '(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))',
            f'(allow file-read* (literal "/") {under(*_MACOS_SYSTEM, *self._python)})',
            f'(allow file-read* file-write* {devices} {under(*space.roots)}) (allow file-ioctl (subpath "/dev"))',
            f"(deny file-read-data file-write* {under(space.home)})",
            f"(allow file-read-data file-write* {under(space.root, *inside)})",
            f"(deny file-read-data file-write* {under(*space.private)})",
            f"(deny file-write* {under(*self._guarded())} {under(*above, kind='literal')})",
        ]
        if network:
            rules += [
                '(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))',
                "(allow network-bind network-inbound (local ip)) (allow system-socket)",
                '(allow mach-lookup (global-name "com.apple.trustd.agent") (global-name "com.apple.SecurityServer"))',
            ]
        return "\n".join(rules)
