"""What the owner's commands get of the owner's machine: programs, git identity, time zone, locale and certificates."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from symbiote.security.children import CERTIFICATES, clean_environment
from symbiote.security.sandbox.programs import Programs, modified
from symbiote.security.workspace import Workspace

_PASSED = ("TZ", "PYENV_VERSION", "RBENV_VERSION", "RUSTUP_TOOLCHAIN", "JAVA_HOME")


@dataclass(frozen=True)
class Extras:
    """What a command gets beyond the system. A guest's gets none."""

    path: Sequence[Path] = ()
    variables: Mapping[str, str] = field(default_factory=dict)
    readable: Sequence[Path] = ()
    hidden: Sequence[Path] = ()
    git_config: str = ""


class OwnersMachine:
    def __init__(self, workspace: Workspace, system: Sequence[Path], timezone: str | None) -> None:
        self._system, self._timezone = system, timezone
        self._closed = [workspace.home, *workspace.private, *workspace.roots]
        self._programs: Programs | None = None

    def extras(self) -> Extras:
        """Reads the disk, so call it off the event loop."""
        if not self._programs or self._programs.stale():
            self._programs = Programs(os.environ.get("PATH", ""), self._system, self._closed)
        programs = self._programs
        variables = {name: os.environ[name] for name in _PASSED if name in os.environ} | _locale()
        if self._timezone:
            variables["TZ"] = self._timezone
        readable = list(programs.readable)
        for name in CERTIFICATES:
            if os.path.exists(value := os.environ.get(name, "")):
                variables[name] = str(real := Path(value).resolve())
                if {real, *real.parents}.isdisjoint([*self._system, *self._closed, *readable]):
                    readable.append(real)
        settings = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git/config")
        files = settings, Path(os.environ.get("GIT_CONFIG_GLOBAL") or Path.home() / ".gitconfig")
        identity = _git_identity(tuple((file, stamp) for file in files if (stamp := modified(file))))
        return Extras(programs.path, variables | programs.variables, readable, programs.hidden, identity)


def _locale() -> dict[str, str]:
    """Output is read as UTF-8, and some errors are recognised by their English words."""
    names = [name for name in os.environ if name == "LANG" or name.startswith("LC_")]
    chosen = {name: os.environ[name] for name in names if re.search(r"\.utf-?8", os.environ[name], re.IGNORECASE)}
    if "LC_ALL" in chosen:
        chosen = {"LANG": chosen["LC_ALL"]}
    return chosen | {"LC_MESSAGES": "C"}


@lru_cache(maxsize=1)
def _git_identity(files: tuple[tuple[Path, int], ...]) -> str:
    """A git settings file with only the name and address. Variables would overrule a repository's own."""
    user: dict[str, str] = {}
    for file, _ in files:
        words = ["git", "config", "--file", str(file), "--includes", "-z", "--get-regexp", r"^user\.(name|email)$"]
        with suppress(OSError, subprocess.TimeoutExpired):
            found = subprocess.run(words, env=clean_environment(), cwd="/", capture_output=True, timeout=10).stdout
            user |= re.findall(r"user\.(\w+)\n([^\0\n]*)", os.fsdecode(found))
    escaped = {key: re.sub(r'["\\]', r"\\\g<0>", value) for key, value in user.items()}
    return "".join(f'[user]\n\t{key} = "{value}"\n' for key, value in escaped.items())
