"""Where other agents keep things."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import json5
import yaml

from symbiote.config.files import read_text
from symbiote.config.home import PERSONA_FILES
from symbiote.core.errors import Invalid, NotFound


@dataclass(frozen=True)
class Rival:
    variable: str
    """The environment variable, if it has one, that moves its folder from ~/.NAME."""
    settings: str
    parse: Callable[[str], Any]
    user: str
    memory: str
    """The folder of Markdown notes."""


RIVALS = {
    "openclaw": Rival("OPENCLAW_STATE_DIR", "openclaw.json", json5.loads, "USER.md", "memory"),
    "nanobot": Rival("", "config.json", json5.loads, "USER.md", "memory"),
    "hermes": Rival("HERMES_HOME", "config.yaml", yaml.safe_load, "memories/USER.md", "memories"),
}


@dataclass(frozen=True)
class Source:
    rival: Rival
    root: Path
    workspace: Path
    settings: Any

    @property
    def persona(self) -> dict[str, Path]:
        return {name: self.workspace / (self.rival.user if name == "USER.md" else name) for name in PERSONA_FILES}

    @property
    def notes(self) -> list[Path]:
        folder = self.workspace / self.rival.memory
        found = [path for path in self.workspace.iterdir() if path.name.lower() == "memory.md"]
        if not folder.is_symlink():
            found += [path for path in sorted(folder.rglob("*")) if path.suffix.lower() == ".md"]
        shown = [path for path in found if not any(part[0] == "." for part in path.relative_to(self.workspace).parts)]
        return [path for path in shown if path not in self.persona.values()]

    @property
    def skill_folders(self) -> list[Path]:
        """The first wins when two hold a skill of one name."""
        places = [self.workspace / "skills", self.workspace / ".agents" / "skills", self.root / "skills"]
        return [path for path in dict.fromkeys(places) if path.is_dir() and not path.is_symlink()]


def find_source(name: str, given: Path | None) -> Source:
    """`given` is the agent's own folder, or its workspace."""
    rival = RIVALS[name]
    root = (given or Path(os.environ.get(rival.variable) or f"~/.{name}")).expanduser().resolve()
    if not root.is_dir():
        raise NotFound(f"There is no folder {root}. Name {name}'s folder with --from-path.")
    beside = not (root / rival.settings).is_file() and (root.parent / rival.settings).is_file()
    settings = _settings(rival, (root.parent if beside else root) / rival.settings)
    places = [root / "workspace", root] if name != "hermes" else [root]
    if not beside and (named := _named_workspace(settings)):
        # A folder copied from another machine names the place where it used to be.
        places.insert(1 if given and named.name == "workspace" else 0, root / named)
    for place in places:
        source = Source(rival, root, place.resolve(), settings)
        if place.is_dir() and (source.notes or source.skill_folders or any(map(Path.exists, source.persona.values()))):
            return source
    raise NotFound(f"{root} holds no persona file, memory or skill of {name}. Name its folder with --from-path.")


def _settings(rival: Rival, path: Path) -> Any:
    text = read_text(path) if path.is_file() else ""
    try:
        return rival.parse(text) if text.strip() else {}
    except (ValueError, yaml.YAMLError, RecursionError):  # Their messages quote the file, which holds keys.
        raise Invalid(f"{path} has a syntax error. It names the workspace and the secrets, so mend it first.") from None


def _named_workspace(settings: Any) -> Path | None:
    for keys in ("agents", "entries", "main", "workspace"), ("agents", "defaults", "workspace"):
        value = settings
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        if isinstance(value, str) and value:
            return Path(os.path.expanduser(value))
    return None
