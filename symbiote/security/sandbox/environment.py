"""The programs, variables and shell that a command starts with."""

import shlex
import shutil
import sys
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

from symbiote.core.tools import ToolError
from symbiote.security import limits
from symbiote.security.sandbox.owner import Extras

_PATH = "/usr/local/bin:/opt/homebrew/bin:/usr/bin:/bin:/usr/sbin:/sbin:/run/current-system/sw/bin"


class Environment:
    def __init__(self) -> None:
        python = Path(sys.base_prefix).resolve()
        # Many commands want a Python, but one that was installed straight into a personal folder would expose it.
        personal = (Path.home() / ".local").is_relative_to(python)
        self.prefixes = [] if personal or python.is_relative_to("/usr") else [python]
        """Folders of programs beyond the system's, which commands may read."""
        self._path = ":".join([*(str(prefix / "bin") for prefix in self.prefixes), _PATH])

    def variables(self, home: Path | str, temporary: Path | str = "/tmp") -> dict[str, str]:
        """The sandbox program gets these too: bubblewrap's own environment can be read from inside."""
        return {
            "PATH": self._path,
            "HOME": str(home),
            "LANG": "en_US.UTF-8" if sys.platform == "darwin" else "C.UTF-8",
            "TMPDIR": str(temporary),
            "TERM": "dumb",
            "PAGER": "cat",
            "PYTHONUNBUFFERED": "1",
        }

    def for_command(self, extras: Extras, home: Path | str, temporary: Path | str = "/tmp") -> dict[str, str]:
        """The owner's PATH keeps its order, with our Python before the system's and our venv's, which may lack pip."""
        owners = list(map(str, extras.path))
        later = [*_PATH.split(":"), str(Path(sys.prefix, "bin"))]
        first = takewhile(lambda folder: folder not in later, owners)
        folders = [*first, *(str(prefix / "bin") for prefix in self.prefixes), *owners, *_PATH.split(":")]
        return {**self.variables(home, temporary), **extras.variables, "PATH": ":".join(dict.fromkeys(folders))}

    @property
    def has_python(self) -> bool:
        return bool(shutil.which("python3", path=self._path))

    def python(self) -> str:
        if python := shutil.which("python3", path=self._path):
            return python
        raise ToolError("The sandbox has no python3. The owner can install it with the system's package manager.")


def proxy_variables(port: int, direct: Sequence[str]) -> dict[str, str]:
    """In both cases, since programs differ in which they read."""
    url = f"http://127.0.0.1:{port}"
    names = {"http_proxy": url, "https_proxy": url, "all_proxy": url, "no_proxy": ",".join(direct)}
    return names | {name.upper(): value for name, value in names.items()} | {"NODE_USE_ENV_PROXY": "1"}


def shell_command(command: str, ulimits: list[str], git_config: str) -> list[str]:
    shell = shutil.which("bash", path=_PATH) or "/bin/sh"
    return [shell, "-c", f'{_setup(ulimits, git_config)}exec "$0" -c "$1"', shell, command]


def waiting_shell(ulimits: list[str], git_config: str) -> list[str]:
    """Like `shell_command`, but it reads the command from its input. Empty where there is no bash."""
    shell = shutil.which("bash", path=_PATH)
    script = f"""{_setup(ulimits, git_config)}read -r -d '' && exec "$0" -c "$REPLY" </dev/null"""
    return [shell, "-c", script, shell] if shell else []


def _setup(ulimits: list[str], git_config: str) -> str:
    """Setting a limit fails only where the one in force is lower already."""
    setup = "".join(f"ulimit {limit} 2>/dev/null; " for limit in ("-c 0", f"-f {limits.FILE_SIZE >> 10}", *ulimits))
    if git_config:
        setup += f"printf %s {shlex.quote(git_config)} 2>/dev/null >~/.gitconfig; "
    return setup
