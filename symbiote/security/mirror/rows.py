"""What the database holds of the workspace."""

import sys
from dataclasses import dataclass

from symbiote.storage.interface import Row

TABLE = "workspace"
BLOBS = "workspace-files"


@dataclass
class StoredFile(Row, name="workspace.file"):
    """A persona file, or a file of a skill. The key is its path from the workspace, percent-encoded."""

    digest: str
    """The name of its blob."""
    executable: bool = False
    untrusted: bool = False
    deleted: bool = False
    """The row stays, so that a machine with an old copy does not take that for a new file."""

    @property
    def version(self) -> str:
        """Equal for equal files. Windows has no exec bit, and must not take it from the other machines."""
        return f"{self.digest}+x" if self.executable and sys.platform != "win32" else self.digest


@dataclass
class Machine(Row, name="workspace.machine"):
    """A home that has served the database. The key is random."""

    workspace: str
    """Where its workspace is, in the form of a label's key."""
    current: bool = True
    has: tuple[str, ...] = ()
    """What it holds that is not in the database, by name."""
    lacks: tuple[str, ...] = ()
    """What the machines before it had, and it has not."""
    exposed: int | None = None
    """It died while a command ran, and the files that changed there from this time on still need their labels."""
