"""The sandbox on Linux."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from symbiote.security import limits
from symbiote.security.sandbox.environment import Environment, proxy_variables, shell_command, waiting_shell
from symbiote.security.sandbox.launch import Access, Launch
from symbiote.security.sandbox.owner import Extras
from symbiote.security.workspace import Workspace

LINUX_SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/run/current-system/sw"]
_LINUX_ETC = [
    *("alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "passwd", "group", "nsswitch.conf", "os-release"),
    *("localtime", "timezone", "terminfo", "fonts", "mime.types", "hosts", "resolv.conf", "services", "protocols"),
    *("ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "ca-certificates", "pki/tls/certs", "pki/tls/cert.pem"),
    *("pki/ca-trust", "crypto-policies"),
]
_ETC = [Path("/etc", name) for name in _LINUX_ETC]
_ABOVE_ETC = {parent for path in _ETC for parent in path.parents}
_LARGEST_COPY = 256 << 10
HOME = Path("/run/symbiote/home")
PROXY_PORT = 61080
"""Above the ports that Linux hands out, and away from those that servers like."""
_SOCKET = Path("/run/symbiote/proxy")
_OWN = {HOME, *map(Path, ("/tmp", "/dev", "/dev/shm", "/proc", "/proc/keys"))}
"""Each sandbox has new ones, which take nothing from the machine's."""
_FORWARDER = Path(__file__).with_name("forwarder.py")
_DOORMAN = Path(__file__).with_name("doorman.py")
_ISOLATED = ["--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--"]
Mounts = dict[Path, list[str | Path]]
"""By each place, the options that fill it."""


class Bubblewrap:
    name = "bwrap"

    def __init__(self, workspace: Workspace, environment: Environment) -> None:
        self._workspace = workspace
        self._environment = environment
        self._system = [*map(Path, LINUX_SYSTEM), *_ETC, *environment.prefixes]
        self._parents = {path: set(path.parents) for path in self._system}
        self._links = {
            Path(name): Path(f"/usr{name}") for name in LINUX_SYSTEM if os.path.realpath(name) == f"/usr{name}"
        }
        self.usage = ""
        """What `bwrap --help` prints. Older versions lack some options."""

    def command(self, command: str, workdir: Path, access: Access, guarded: Sequence[Path], extras: Extras) -> Launch:
        space, variables = self._workspace, self._environment.for_command(extras, HOME)
        files = (path for path in (*space.private, *guarded) if path.exists())
        reached = (path for path in files if any(space.reaches(root, path) for root in space.roots))
        mounted = {path: path.lstat().st_ino for path in reached}
        # Not the address space, of which Node and Java reserve far more than they use.
        ulimits = [f"-d {limits.MEMORY >> 10}", f"-u {limits.THREADS}"]
        words = shell_command(command, ulimits, extras.git_config)
        waiting = [] if access.route or access.doorman is not None else waiting_shell(ulimits, extras.git_config)
        if access.route:
            variables |= proxy_variables(PROXY_PORT, access.route.direct)
            words = [*self._script(_FORWARDER), str(PROXY_PORT), str(_SOCKET), *words]
        inherited = [] if access.doorman is None else [access.doorman]
        if inherited:
            words = [*self._script(_DOORMAN), str(access.doorman), *words]
        mounts, options = self._mounts(access, guarded, extras)
        sandbox = [self._program(), *options, "--chdir", str(workdir), *_ISOLATED]
        return Launch(
            [*sandbox, *words],
            variables,
            bubblewrap=True,
            inherited=inherited,
            mounted=mounted,
            waiting=[*sandbox, *waiting] if waiting else [],
            stamps=_stamps(mounts, workdir) if waiting else (),
        )

    def python(self, arguments: list[str], folder: Path) -> Launch:
        space, size = self._workspace, self._size(limits.CODE_TMP_SIZE)
        hidden = [space.home, *space.private, *space.roots]
        words: list[str | Path] = ["--proc", "/proc", "--dev", "/dev"]
        words += [*size, "--tmpfs", "/dev/shm", *size, "--tmpfs", "/tmp"]
        system = self._with_copies({path: self._readable(path) for path in self.system()})
        words += [word for mount in system.values() for word in mount]
        shown = {*system, Path("/proc")}
        for path in sorted({*hidden, Path("/proc/keys")}, reverse=True):
            if not shown.isdisjoint(path.parents) and path.exists():
                words += ["--tmpfs", path, "--remount-ro", path] if path.is_dir() else ["--ro-bind", os.devnull, path]
        words += ["--bind", folder, "/code", "--chdir", "/code", "--remount-ro", "/dev", "--remount-ro", "/"]
        words += [*_ISOLATED, self._environment.python(), *arguments]
        return Launch([self._program(), *map(str, words)], self._environment.variables("/code"), bubblewrap=True)

    def _script(self, file: Path) -> list[str]:
        return [self._environment.python(), "-I", "-S", "-c", file.read_text(encoding="utf-8")]

    def _program(self) -> str:
        return shutil.which(self.name) or self.name

    def _size(self, size: int) -> list[str]:
        return ["--size", str(size)] if "--size" in self.usage else []

    def system(self) -> list[Path]:
        return self._system

    def _readable(self, path: Path) -> list[str | Path]:
        """Each mount slows the start. Most systems link /bin and /lib into /usr, and the same links need none."""
        if path in self._links and Path("/") not in self._workspace.roots:
            return ["--symlink", self._links[path], path]
        return ["--ro-bind-try", path, path]

    def _with_copies(self, mounts: Mounts) -> Mounts:
        """A small file of /etc is quicker to copy than to mount. The copy lies in the root, which is made read-only.

        Below another mount there is no copy, since it would be written to the machine's own folder.
        """
        if "--perms" not in self.usage or not _ABOVE_ETC.isdisjoint(mounts):
            return mounts
        copies: Mounts = {
            path: ["--perms", "0644", "--file", path, path]
            for path in _ETC
            if mounts.get(path) == ["--ro-bind-try", path, path] and _is_small_file(path)
        }
        return mounts | copies

    def _mounts(self, access: Access, guarded: Sequence[Path], extras: Extras) -> tuple[Mounts, list[str]]:
        """The mounts, and all the options for them in order."""
        space = self._workspace
        roots = [root for root in space.roots if root.is_dir()]

        def bind(path: Path) -> list[str | Path]:
            writable = access.write_folders or space.reaches(space.root, path) or path == space.root
            return ["--bind" if writable else "--ro-bind", path, path]

        covered = set(extras.readable)
        readable = [*(path for path, parents in self._parents.items() if covered.isdisjoint(parents)), *extras.readable]
        mounts: Mounts = {path: self._readable(path) for path in readable}
        mounts[Path("/tmp")] = ["--tmpfs", Path("/tmp")]
        mounts |= {path: bind(path) for path in (*roots, space.root)}
        secret = [path for path in (space.home, *space.private) if path.exists() and path != space.root]
        for path in (*secret, *guarded):
            # A mount point cannot be renamed, so no command can move a path away from the next command's mask.
            for parent in path.parents:
                if any(root in parent.parents and space.reaches(root, parent) for root in roots):
                    mounts[parent] = bind(parent)
        masked: list[Path] = []
        for path in (*secret, *filter(os.path.exists, extras.hidden)):
            above = next((place for place in (path, *path.parents) if place in mounts), None)
            if above and mounts[above][0] != "--tmpfs":
                mounts[path] = ["--tmpfs", path] if path.is_dir() else ["--ro-bind", os.devnull, path]
                masked += [path] if path.is_dir() else []
        by_descriptor = "--ro-bind-fd" if "--ro-bind-fd" in self.usage else "--ro-bind"
        mounts |= {path: [by_descriptor, path, path] for path in access.read_only}
        mounts |= {path: ["--ro-bind", path, path] for path in guarded}
        mounts[HOME] = ["--tmpfs", HOME]
        if access.route:
            mounts[_SOCKET] = ["--ro-bind", str(access.route.address), _SOCKET]
        mounts |= {Path("/proc"): ["--proc", "/proc"], Path("/dev"): ["--dev", "/dev"]}
        mounts[Path("/dev/shm")] = ["--tmpfs", "/dev/shm"]
        if Path("/proc/keys").exists():
            mounts[Path("/proc/keys")] = ["--ro-bind", os.devnull, "/proc/keys"]
        for path in Path("/tmp"), Path("/dev/shm"), HOME:
            if mounts[path][0] == "--tmpfs":
                mounts[path] = [*self._size(limits.TMP_SIZE), *mounts[path]]
        masked.append(Path("/dev"))
        mounts = self._with_copies(mounts)
        words = [word for place in sorted(mounts) for word in mounts[place]]
        for path in masked if Path("/") in mounts else (*masked, Path("/")):
            words += ["--remount-ro", path]
        return mounts, list(map(str, words))


def _stamps(mounts: Mounts, workdir: Path) -> list[object]:
    """A sandbox holds on to the inode of a folder that it works in. Any other can be used again, so its time counts."""
    found: list[object] = []
    for path, held in [*((path, words[0] == "--bind") for path, words in mounts.items()), (workdir, True)]:
        if held or path not in _OWN:
            try:
                about = os.stat(path)
                found.append((about.st_dev, about.st_ino, 0 if held else about.st_ctime_ns))
            except OSError as error:
                found.append(error.errno)
    return found


def _is_small_file(path: Path) -> bool:
    return os.access(path, os.R_OK) and path.is_file() and path.stat().st_size <= _LARGEST_COPY
