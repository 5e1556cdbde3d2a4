"""Tells which files hold only git's record of a push, and so no word of an outsider's."""

import re
import stat
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from symbiote.core.tools import ToolError
from symbiote.security.workspace import Workspace

LARGEST_FILE = 8 << 20
_ID = r"(?:[0-9a-f]{40}|[0-9a-f]{64})"
_TRACKING = re.compile(r"(?P<git>.*/\.git)/(?P<log>logs/)?refs/remotes/(?P<remote>[^/]+)/(?P<branch>.+)")
_ENTRY = re.compile(rf"^{_ID} {_ID} ([^\t\n]*>) [0-9]{{1,11}} [+-][0-9]{{4}}\t(.*)\n", re.MULTILINE)
_UPSTREAM = re.compile(r'\[branch "(?P<branch>.+)"\]\n\tremote = (?P<remote>.+)\n\tmerge = refs/heads/(?P=branch)\n')
_FLAG = "-[fpqtv]|--(?:all|append|autostash|ff|ff-only|force|(?:no-)?(?:progress|prune|quiet|rebase|stat|tags))"


class PushRecords:
    """Names are words too, so the branch, the remote and the author must be ones that the owner already had."""

    def __init__(self, workspace: Workspace, configs: Mapping[str, str | None], labelled: Callable[[Path], bool]):
        """`configs` has the settings files as they were before the command. `labelled` includes all that it changed."""
        self._workspace, self._configs, self._labelled = workspace, configs, labelled

    def among(self, paths: Iterable[Path]) -> list[Path]:
        found = []
        for path in paths:
            with suppress(OSError, ToolError, UnicodeDecodeError):
                if self._is_tracking(path) or self._gained_upstream(path):
                    found.append(path)
        return found

    def _is_tracking(self, path: Path) -> bool:
        """A remote's branch, or the log of one."""
        if not (named := _TRACKING.fullmatch(path.as_posix())):
            return False
        git, remote, branch = Path(named["git"]), named["remote"], named["branch"]
        if not self._is_owners(git, remote, branch):
            return False
        text = self._text(path)
        if not named["log"]:
            return bool(re.fullmatch(rf"{_ID}\n", text))
        if self._labelled(git / "logs/HEAD") or _ENTRY.sub("", text):
            return False
        authors = {author for author, _ in _ENTRY.findall(self._text(git / "logs/HEAD"))}
        fetched = rf"(?:fetch|pull)(?: (?:{_FLAG}|{re.escape(remote)}|{re.escape(branch)})){{0,8}}"
        reason = re.compile(rf"update by push|{fetched}: (?:fast-forward|forced-update|storing head)")
        return all(author in authors and reason.fullmatch(why) for author, why in _ENTRY.findall(text))

    def _gained_upstream(self, path: Path) -> bool:
        """The settings, after `git push -u`."""
        if path.parts[-2:] != (".git", "config") or not (before := self._configs.get(str(path))):
            return False
        if (text := self._text(path)) == before:
            return True
        added = text.startswith(before) and _UPSTREAM.fullmatch(text, len(before))
        return self._is_owners(path.parent, added["remote"], added["branch"]) if added else False

    def _is_owners(self, git: Path, remote: str, branch: str) -> bool:
        local = git / "refs/heads" / branch
        if f'[remote "{remote}"]' not in (self._configs.get(str(git / "config")) or ""):
            return False
        # The comparison rules out links and `..`, by which any name could lead to a real branch.
        plain = self._workspace.resolve(local).as_posix() == f"{git.as_posix()}/refs/heads/{branch}"
        return plain and local.is_file() and not self._labelled(local)

    def _text(self, path: Path) -> str:
        status = path.lstat()
        if not stat.S_ISREG(status.st_mode) or status.st_nlink > 1 or self._workspace.resolve(path) != path:
            raise ToolError(f"{path} is not a plain file.")
        return self._workspace.read_bytes(path, LARGEST_FILE).decode()
