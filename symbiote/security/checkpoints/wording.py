"""What people are told about changed files."""

import os
from collections.abc import Sequence
from pathlib import Path

from symbiote.core.text import shorten
from symbiote.security.checkpoints.changes import Change, Undone

MOST_NAMED, MOST_KEPT_NAMED = 8, 50
NOTICE = "With outside content in view, I"


def shown(path: str, root: Path) -> str:
    """From the workspace if it lies there, and with what cannot be printed spelled out."""
    name = os.fsencode(path.removeprefix(os.path.join(root, ""))).decode("utf-8", "backslashreplace")
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in name)


def notice(number: int, changes: list[Change], root: Path, named: bool) -> str:
    removed = [change.path for change in changes if not change.after]
    changed = [change.path for change in changes if change.after]
    deeds = [
        f"{verb} {_listed(paths, root, named)}"
        for verb, paths in (("removed", removed), ("overwrote", changed))
        if paths
    ]
    return f"{NOTICE} {' and '.join(deeds)}. To take that back, send /undo {number}."


def report(result: Undone, root: Path, named: bool) -> str:
    lines = []
    if result.restored:
        lines.append(f"Brought back {_listed(result.restored, root, named)}.")
    if result.removed:
        lines.append(f"Removed what was new: {_listed(result.removed, root, named)}.")
    if result.kept:
        lines.append(f"Kept what has been changed since: {_listed(result.kept, root, named, MOST_KEPT_NAMED)}.")
    for cause in dict.fromkeys(result.failed.values()):
        paths = [path for path, why in result.failed.items() if why == cause]
        lines.append(f"Could not undo {_listed(paths, root, named, MOST_KEPT_NAMED)}: {cause}.")
    if result.redo:
        lines.append(f"Undoing checkpoint {result.redo} takes this back.")
    return "\n".join(lines) or "The files are already as they were."


def _listed(paths: Sequence[str], root: Path, named: bool, most: int = MOST_NAMED) -> str:
    if not named:
        return "1 file" if len(paths) == 1 else f"{len(paths):,} files"
    # A repository's own files come last. As code, no chat service takes a name for a link or a mention.
    first = sorted(paths, key=lambda path: (f"{os.sep}.git{os.sep}" in path, path))[:most]
    names = ", ".join("`" + shorten(shown(path, root), 120).replace("`", "'") + "`" for path in first)
    return f"{names} and {len(paths) - most:,} more" if len(paths) > most else names
