"""Puts a file that somebody sent into the workspace."""

import asyncio
import hashlib
import re
import unicodedata
from pathlib import PurePosixPath
from urllib.parse import unquote

from symbiote.security.file_taint import FileTaint
from symbiote.security.workspace import Workspace

STEM_BYTES, SUFFIX_BYTES = 160, 24  # File systems count bytes, and take 255.
_ESCAPED_LETTER = re.compile(r"%[C-F][0-9A-F]%[89AB][0-9A-F]")
_JOINERS = "\u200c\u200d"


async def save_received(workspace: Workspace, labels: FileTaint, folder: str, name: str, data: bytes) -> str:
    """Labelled untrusted, under a safe name that no other content has. Returns the path."""
    plain = _plain(name)
    stem, suffix = _cut(plain.stem, STEM_BYTES), _cut(plain.suffix, SUFFIX_BYTES)
    path = f"{folder}/{stem}-{hashlib.sha256(data).hexdigest()[:8]}{suffix}"
    async with labels.changing(path, tainted=True, whole=True):
        await asyncio.to_thread(workspace.write_bytes, path, data)
    return path


def _cut(text: str, most_bytes: int) -> str:
    return text.encode()[:most_bytes].decode(errors="ignore")


def _plain(name: str) -> PurePosixPath:
    """A name that is safe in a path and in a command. A Mac sends accents apart from their letters."""
    if _ESCAPED_LETTER.search(name):  # Some HTTP clients write a name as in a URL.
        name = unquote(name)
    last = PurePosixPath(unicodedata.normalize("NFC", re.split(r"[/\\]", name)[-1]))
    # Many scripts write vowels as marks, which are not letters to a regular expression.
    marks = "".join(each for each in set(last.name) if unicodedata.category(each).startswith("M"))
    # Persian and Sinhala are spelt with joiners. After ASCII, one could only hide something.
    unsafe = rf"(?:[^\w{marks}{_JOINERS}.-]|(?<![^\x00-\x7f{_JOINERS}])[{_JOINERS}])+"
    stem, suffix = (re.sub(unsafe, "_", part) for part in (last.stem, last.suffix))
    return PurePosixPath((stem.strip("._-").lstrip(f"._-{marks}{_JOINERS}") or "file") + suffix.rstrip("._-"))
