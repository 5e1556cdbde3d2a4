"""What the three systems' service managers have in common."""

import hashlib
import os
import subprocess
import sys
from abc import ABC, abstractmethod
from pathlib import Path

from symbiote.config.home import Home
from symbiote.core.errors import Invalid, SymbioteError


class Manager(ABC):
    """One home's service."""

    kind: str
    """The value of `symbiote start --service`."""

    def __init__(self, home: Home) -> None:
        self.home = home
        self.output = home.logs / "stderr.log"
        usual = home.root == Path("~/.symbiote").expanduser().resolve()
        self.name = "symbiote-gateway" + ("" if usual else f"-{hashlib.sha256(bytes(home.root)).hexdigest()[:8]}")

    @property
    @abstractmethod
    def file(self) -> Path:
        """The definition, which exists while the service is installed."""

    @abstractmethod
    def definition(self, command: list[str], env: dict[str, str]) -> bytes: ...

    @abstractmethod
    def arguments(self, definition: bytes) -> list[str]:
        """The words of the command in a definition."""

    @abstractmethod
    def enable(self) -> None:
        """Have it start at each login."""

    @abstractmethod
    def remove(self) -> None:
        """Undo `enable`, and delete the file."""

    @abstractmethod
    def start(self) -> None: ...

    @abstractmethod
    def stop(self) -> None:
        """Until the next start or login. It may be stopped already."""

    @abstractmethod
    def state(self) -> str:
        """In the manager's own terms."""

    def advice(self) -> str | None:
        """What the user should know after installing."""
        return None

    def installed_config(self) -> Path | None:
        """The --config that the installed service has, if any."""
        return next((Path(word.partition("=")[2]) for word in self._installed() if word.startswith("--config=")), None)

    def stands_by(self) -> bool:
        return "--standby" in self._installed()

    def _installed(self) -> list[str]:
        return self.arguments(self.file.read_bytes()) if self.file.exists() else []

    def render(self, config: Path | None, standby: bool = False) -> bytes:
        command = [sys.executable, "-P", "-m", "symbiote", "start", f"--service={self.kind}"]
        command += [f"--config={config}"] if config else []
        command += ["--standby"] if standby else []
        # A manager's own PATH is bare, and would hide ollama and the MCP servers' programs.
        folders = filter(os.path.isabs, dict.fromkeys(os.get_exec_path()))
        env = {"SYMBIOTE_HOME": str(self.home.root), "PATH": os.pathsep.join(folders)}
        for text in *command, *env.values():
            if any(letter < " " or "\ud800" <= letter <= "\udfff" for letter in text):
                raise Invalid(f"A service cannot use {text!r}: it holds a control character, or is not UTF-8.")
        return self.definition(command, env)


def ask(*words: str, check: bool = True) -> subprocess.CompletedProcess[str]:
    """Run a manager's program."""
    try:
        done = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        raise SymbioteError(f"This machine has no {words[0]}. Use `symbiote start --detach`.") from None
    if check and done.returncode:
        raise SymbioteError(f"`{' '.join(words)}` failed: {(done.stderr or done.stdout).strip()}")
    return done
