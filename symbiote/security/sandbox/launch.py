"""What one command may touch, and how to start it so."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from symbiote.core.tools import ToolError
from symbiote.security import limits


@dataclass(frozen=True)
class Route:
    """Where the command's proxy listens: a Unix socket for bubblewrap, otherwise a loopback port."""

    address: Path | int
    direct: Sequence[str] = ()
    """The hosts that mean the command's own loopback, and so skip the proxy."""


@dataclass(frozen=True, kw_only=True)
class Access:
    write_folders: bool = True
    write_groups: bool = True
    read_only: Sequence[Path] = ()
    """Real paths in the workspace or `tools.folders`."""
    route: Route | None = None
    scratch: Path | None = None
    """The HOME of a command that bubblewrap does not give one."""
    certificates: Path | None = None
    """A bundle from the proxy, which it may read."""
    doorman: int | None = None
    """The descriptor on which the daemon asks for sockets of its loopback."""
    owner: bool = False
    """It runs for the owner, and so has their programs and identity."""


@dataclass(frozen=True)
class Launch:
    """How to start one command. It must get a session of its own."""

    arguments: list[str]
    environment: Mapping[str, str]
    confined: bool = True
    bubblewrap: bool = False
    inherited: Sequence[int] = ()
    mounted: Mapping[Path, int] = field(default_factory=dict)
    """The inodes under protective mounts. Linux drops such a mount when its file is replaced from outside."""
    waiting: list[str] = field(default_factory=list)
    """Arguments for the same sandbox with no command yet, if it can be built ahead. It reads one, up to a NUL."""
    stamps: Sequence[object] = ()
    """They differ once something that it mounts or copies has been replaced."""

    @contextmanager
    def opened(self) -> Iterator[tuple[list[str], list[int]]]:
        """The arguments, and the descriptors to pass on."""
        arguments, passed = list(self.arguments), list(self.inherited)
        if not self.bubblewrap:
            yield arguments, []
            return
        with ExitStack() as stack:
            for index, word in enumerate(arguments[: arguments.index("--")]):
                if word == "--ro-bind-fd":
                    passed.append(_hold(arguments[index + 1], stack))
                    arguments[index + 1] = str(passed[-1])
                elif word == "--file":
                    passed.append(os.open(arguments[index + 1], os.O_RDONLY))
                    stack.callback(os.close, passed[-1])
                    arguments[index + 1] = str(passed[-1])
            if program := limits.system_call_filter():
                reader, writer = os.pipe()
                stack.callback(os.close, reader)
                with open(writer, "wb") as pipe:
                    pipe.write(program)
                arguments[1:1] = ["--seccomp", str(reader)]
                passed.append(reader)
            yield arguments, passed

    def breach(self) -> str | None:
        for path, inode in self.mounted.items():
            try:
                if path.lstat().st_ino != inode:
                    return f"{path.name} was replaced while it ran. Have the owner check that file"
            except OSError:
                return f"{path.name} was moved while it ran. Have the owner check that file"
        return None


def _hold(path: str, stack: ExitStack) -> int:
    """By descriptor, since another command could swap the path for a link to something that is hidden from it."""
    if sys.platform != "linux":
        raise NotImplementedError
    descriptor = os.open(path, os.O_PATH)
    stack.callback(os.close, descriptor)
    if os.readlink(f"/proc/self/fd/{descriptor}") != path:
        raise ToolError("a protected file was moved just now. Try again")
    return descriptor
