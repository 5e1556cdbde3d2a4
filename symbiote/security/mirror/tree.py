"""The persona files and skills on this machine's disk. Files are named by key, and no link is followed."""

import hashlib
import os
import stat
import time
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath

from symbiote.config.files import Draft, is_draft
from symbiote.config.home import PERSONA_FILES
from symbiote.security.descent import NO_FOLLOW, parent_of
from symbiote.security.mirror.rows import StoredFile
from symbiote.security.stamps import TICK, changed_at, key_of, path_of

SKILLS = "skills"
LARGEST = 5_000_000
MOST_BYTES = 50_000_000
MOST_FILES = 5000
_MADE_AGAIN = ("__pycache__", ".git")


@dataclass
class Scan:
    stamps: dict[str, tuple[int, ...]] = field(default_factory=dict)
    """An empty stamp is of a file so new that a second change might not show."""
    left_out: dict[str, str] = field(default_factory=dict)
    """Files and folders, each with the reason."""

    def hides(self, key: str) -> bool:
        return any(f"{key}/".startswith(f"{each}/") for each in self.left_out)


def is_mirrored(key: str) -> bool:
    """Whether a stored name is one that a scan could have found, and so leads nowhere else."""
    path = path_of(key)
    odd = isinstance(path, PureWindowsPath) and (":" in str(path) or path.is_reserved())
    if odd or key != key_of(path) or ".." in path.parts or "\0" in str(path):
        return False
    return key in PERSONA_FILES or key.startswith(f"{SKILLS}/")


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root

    def path(self, key: str) -> Path:
        return self.root / path_of(key)

    def scan(self) -> Scan:
        """Level by level, so that a limit costs a skill's deep files before it costs any SKILL.md."""
        found, room, settled = Scan(), MOST_BYTES, time.time_ns() - TICK * 1e9
        present = os.listdir(self.root)  # A workspace that is gone is an error, and deletes nothing.
        waiting = [name for name in (*PERSONA_FILES, SKILLS) if name in present]
        for count, name in enumerate(waiting):
            key, path = key_of(Path(name)), f"{self.root}/{name}"
            try:
                status = os.lstat(path)
                if count >= MOST_FILES:
                    found.left_out[key] = f"past the limit of {MOST_FILES:,} files and folders"
                elif stat.S_ISDIR(status.st_mode) and name not in PERSONA_FILES:
                    waiting += [f"{name}/{each}" for each in sorted(os.listdir(path)) if _wanted(name, each)]
                elif not stat.S_ISREG(status.st_mode) or name == SKILLS:
                    found.left_out[key] = "a link" if stat.S_ISLNK(status.st_mode) else "not a regular file"
                elif status.st_size > LARGEST:
                    found.left_out[key] = f"larger than {LARGEST // 10**6} MB"
                elif status.st_size > room:
                    found.left_out[key] = f"past the limit of {MOST_BYTES // 10**6} MB in all"
                else:
                    room -= status.st_size
                    stamp = status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
                    found.stamps[key] = stamp if changed_at(status) < settled else ()
            except FileNotFoundError:
                continue
            except OSError as error:
                found.left_out[key] = str(error.strerror)
        return found

    def read(self, scan: Scan, keys: list[str]) -> dict[str, tuple[StoredFile, bytes]]:
        """One that cannot be read is noted in the scan."""
        found = {}
        for key in keys:
            try:
                with (
                    self._parent(key) as (folder, name),
                    open(os.open(name, os.O_RDONLY | NO_FOLLOW, dir_fd=folder), "rb") as file,
                ):
                    status = os.fstat(file.fileno())
                    if not stat.S_ISREG(status.st_mode) or status.st_size > LARGEST:
                        raise OSError(0, "it changed while it was read")
                    data = file.read(LARGEST)
            except OSError as error:
                scan.left_out[key] = str(error.strerror)
                del scan.stamps[key]
            else:
                found[key] = StoredFile(key, hashlib.sha256(data).hexdigest(), bool(status.st_mode & 0o100)), data
        return found

    def write(self, row: StoredFile, data: bytes) -> None:
        with (
            self._parent(row.key, create=True) as (folder, name),
            Draft(Path(name).parent, 0o777 if row.executable else 0o666, folder) as draft,
        ):
            draft.file.write(data)
            draft.commit(Path(name))

    def remove(self, key: str) -> None:
        """With the folders that it leaves empty."""
        with self._parent(key) as (folder, name):
            os.unlink(name, dir_fd=folder)
        with suppress(OSError):
            for above in path_of(key).parents[:-2]:
                with self._parent(key_of(above)) as (folder, name):
                    os.rmdir(name, dir_fd=folder)

    def _parent(self, key: str, create: bool = False) -> AbstractContextManager[tuple[int | None, str]]:
        return parent_of(str(self.path(key)), [str(self.root)], create)


def _wanted(folder: str, name: str) -> bool:
    """A hidden folder at the top is the installer's scratch, unless it is the one for removed skills."""
    if folder == SKILLS and name.startswith("."):
        return name == ".removed"
    return name not in _MADE_AGAIN and not is_draft(name)
