"""A checkpoint for people to read: what changed in each file, and whether undo can take it back."""

import difflib
import stat
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from symbiote.security.checkpoints.changes import Change, Entry, same
from symbiote.security.checkpoints.store import CheckpointStore

MOST_FILES, LARGEST, BYTES_IN_ALL = 200, 100_000, 1_000_000
"""Past these, comparing would hold up the calls that wait for a checkpoint."""


@dataclass(frozen=True)
class Reviewed:
    path: str
    change: Literal["added", "changed", "removed"]
    folder: bool
    diff: str
    """Unified, without the lines that name the files."""
    note: str
    """Why there is no difference to show."""
    obstacle: str
    """Why undo would leave it as it is."""


def review(store: CheckpointStore, changes: list[Change]) -> list[Reviewed]:
    """The store must know each path as it is now. What cannot be undone comes first, a repository's own files last."""
    obstacles = {change.path: _obstacle(change, store.entry(change.path)) for change in changes}
    ordered = sorted(changes, key=lambda change: (not obstacles[change.path], ".git" in Path(change.path).parts))
    found, room = [], BYTES_IN_ALL
    for path, before, after in ordered[:MOST_FILES]:
        sides = [each for each in (before, after) if each]
        folder, diff, note = all(each.is_folder for each in sides), "", ""
        if any(each.size > min(LARGEST, room) for each in sides if not each.is_folder):
            note = "It is too large to compare."
        elif not folder:
            room -= sum(each.size for each in sides)
            diff, note = _compare(store, before, after)
        kind: Literal["added", "changed", "removed"] = (
            "changed" if before and after else "added" if after else "removed"
        )
        found.append(Reviewed(path, kind, folder, diff, note, obstacles[path]))
    return found


def _obstacle(change: Change, now: Entry | None) -> str:
    if same(now, change.before):
        return ""
    return change.lacks_copy(now) if same(now, change.after) else "it has been changed since"


def _compare(store: CheckpointStore, before: Entry | None, after: Entry | None) -> tuple[str, str]:
    """The difference, or else why there is none."""
    texts = []
    for entry in before, after:
        if not entry or entry.is_folder:
            texts.append("")
            continue
        data = b"".join(store.load(entry.content))
        if not entry.saved or (entry.size and not data):
            return "", "There is no copy to compare."
        text = data.decode(errors="replace")
        if "\0" in text:
            return "", "It is not text."
        texts.append(f"A link to {text}" if stat.S_ISLNK(entry.mode) else text)
    lines = list(difflib.unified_diff(texts[0].splitlines(), texts[1].splitlines(), lineterm=""))[2:]
    if lines:
        return "\n".join(lines), ""
    return "", "Only its permissions, encoding or line endings changed." if before and after else "It is empty."
