"""Searches the files of a daemon that may be writing, renaming and deleting them meanwhile."""

import os
from pathlib import Path


def files_with(folder, text):
    """The files that hold the text, in any case. If one vanishes, its words may have moved, so the search restarts."""
    while True:
        paths = [Path(root, name) for root, _, names in os.walk(folder) for name in names]
        try:
            return [path for path in paths if _holds(path, text)]
        except FileNotFoundError:
            continue


def _holds(path, text):
    return not path.is_symlink() and not path.is_socket() and text.lower().encode() in path.read_bytes().lower()
