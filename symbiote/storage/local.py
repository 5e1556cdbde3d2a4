"""What must be a real file or folder on this machine, whatever the back end. A path is named here, not made."""

from dataclasses import dataclass
from pathlib import Path

INDEX = "index"
CODE = "code"
"""The model writes below this one, so nothing there is taken for a store."""
RUNTIME = (
    "logs",
    "daemon.json",
    "daemon.gate",
    "daemon.lock",
    "ollama.lock",
    "backup.lock",
    "backup.tmp",
    "settings.lock",
)


@dataclass(frozen=True)
class LocalFiles:
    state: Path

    def derived(self, name: str = "") -> Path:
        """For what can be built again. It is not backed up, and may be deleted while the daemon is stopped."""
        return self.state / INDEX / name

    def kept(self, name: str) -> Path:
        """For what another program keeps in files, such as a login. It is backed up."""
        return self.state / name

    def runtime(self, name: str) -> Path:
        """For what belongs to a running process, such as a lock. It is not backed up."""
        if name not in RUNTIME:
            raise ValueError(f"{name} is not listed in RUNTIME, so a backup would hold it.")
        return self.state / name
