"""What must be a real file or folder on this machine, whatever the back end. A path is named here, not made."""

import shutil
from dataclasses import dataclass
from pathlib import Path

INDEX = "index"
CODE = "code"
"""The model writes below this one, so nothing there is taken for a store."""
DATABASE = "database"
"""What ties this machine's files to a database. Files that are put in place of the cache must come without it."""
RUNTIME = (
    DATABASE,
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

    @property
    def cache_mark(self) -> Path:
        return self.state / DATABASE / "cache.json"

    def derived(self, name: str = "") -> Path:
        """For what can be built again. It is not backed up, and may be deleted while the daemon is stopped."""
        return self.state / INDEX / name

    def drop_indexes(self, records: str, keep: str = "") -> None:
        """Delete what follows a record log: the folder named as the log's is, and the SQLite files beside it."""
        if (folder := self.derived(records.partition("/")[0])).is_dir():
            shutil.rmtree(folder)
        for path in self.derived().glob("*.db*"):
            if path.stem != Path(keep).stem:  # A database's journal has its stem.
                path.unlink(missing_ok=True)

    def kept(self, name: str) -> Path:
        """For what another program keeps in files, such as a login. It is backed up."""
        return self.state / name

    def runtime(self, name: str) -> Path:
        """For what belongs to a running process, such as a lock. It is not backed up."""
        if name not in RUNTIME:
            raise ValueError(f"{name} is not listed in RUNTIME, so a backup would hold it.")
        return self.state / name
