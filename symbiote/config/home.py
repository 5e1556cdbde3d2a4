"""Where things are."""

import os
from dataclasses import dataclass
from pathlib import Path

PERSONA_FILES = ("SOUL.md", "IDENTITY.md", "USER.md", "AGENTS.md", "HEARTBEAT.md")


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def default(cls) -> "Home":
        return cls(Path(os.environ.get("SYMBIOTE_HOME") or "~/.symbiote").expanduser().resolve())

    @property
    def settings(self) -> Path:
        return self.root / "symbiote.json"

    @property
    def env(self) -> Path:
        return self.root / ".env"

    @property
    def workspace(self) -> Path:
        return self.root / "workspace"

    @property
    def state(self) -> Path:
        return self.root / "state"

    @property
    def logs(self) -> Path:
        return self.state / "logs"

    @property
    def log_file(self) -> Path:
        return self.logs / "symbiote.log"

    def create(self) -> None:
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        for folder in self.workspace, self.state, self.logs:
            folder.mkdir(mode=0o700, exist_ok=True)
        self.state.chmod(0o700)
