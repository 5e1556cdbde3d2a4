"""Puts a file that somebody sent into the workspace."""

import asyncio
import hashlib
import re
import unicodedata
from pathlib import PurePosixPath

from symbiote.security.file_taint import FileTaint
from symbiote.security.workspace import Workspace


async def save_received(workspace: Workspace, labels: FileTaint, folder: str, name: str, data: bytes) -> str:
    """Labelled untrusted, under a safe name that no other content has. Returns the path."""
    plain = _plain(name)
    path = f"{folder}/{plain.stem[:50]}-{hashlib.sha256(data).hexdigest()[:8]}{plain.suffix[:12]}"
    async with labels.changing(path, tainted=True, whole=True):
        await asyncio.to_thread(workspace.write_bytes, path, data)
    return path


def _plain(name: str) -> PurePosixPath:
    """A name that is safe in a path and in a command. A Mac sends accents apart from their letters."""
    last = PurePosixPath(unicodedata.normalize("NFC", re.split(r"[/\\]", name)[-1]))
    # Many scripts write vowels as marks, which are not letters to a regular expression.
    marks = "".join(each for each in set(last.name) if unicodedata.category(each).startswith("M"))
    stem, suffix = (re.sub(rf"[^\w{marks}.-]+", "_", part) for part in (last.stem, last.suffix))
    return PurePosixPath((stem.strip("._-").lstrip(f"._-{marks}") or "file") + suffix.rstrip("._-"))
