"""The folders that tools may touch, and file access that cannot be led out of them."""

import errno
import hashlib
import os
import re
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from symbiote.config.files import Draft
from symbiote.config.home import PERSONA_FILES, Home
from symbiote.core.people import Chat
from symbiote.core.text import shorten
from symbiote.core.tools import ToolError
from symbiote.security.descent import NO_FOLLOW, parent_of

GROUPS = "groups"


class Workspace:
    def __init__(self, home: Home, folders: Sequence[str], config_path: Path) -> None:
        self.root = home.workspace.resolve()
        self.groups = self.root / GROUPS
        self.home = home.root.resolve()
        self.private = sorted({path.resolve() for path in (home.settings, home.env, home.state, config_path)})
        listed = ((home.root / Path(folder).expanduser()).resolve() for folder in folders)
        roots = sorted({self.root, *(folder for folder in listed if not _within(folder, self.private))})
        # A folder inside another adds nothing, and a command could swap it for a link.
        self.roots = [root for root in roots if not any(self.reaches(other, root) for other in roots if other != root)]
        self.folders = [root for root in self.roots if root != self.root]
        """The owner's own, from `tools.folders`."""

    def resolve(self, path: str | Path) -> Path:
        """The real location of a path, which starts at the workspace if it is relative."""
        with _explained(path):
            # Names are UTF-8 on disk whatever the locale, as they are for commands.
            name = os.fsdecode(path.encode("utf-8", "surrogateescape")) if isinstance(path, str) else path
            real = Path(os.path.realpath(self.root / os.path.expanduser(name)))
        if _within(real, self.private) or _linked(real, self.private):
            raise ToolError(f"{path} holds the agent's own settings or state, which tools cannot reach.")
        if not any(self.reaches(root, real) for root in self.roots):
            raise ToolError(f"{path} is outside the workspace. The owner can allow a folder in tools.folders.")
        return real

    def steers(self, path: str | Path) -> bool:
        """Whether this is a persona file or belongs to the skills. Raises ToolError as `resolve` does."""
        return self._among(path, (*PERSONA_FILES, "skills"))

    def is_private(self, path: str | Path) -> bool:
        """Whether this is for the owner alone. Raises ToolError as `resolve` does."""
        return self._among(path, ("USER.md", "HEARTBEAT.md", ".output"))

    def folder_of(self, path: str | Path) -> Path | None:
        """The one of the owner's folders that holds this path. Raises ToolError as `resolve` does."""
        real = self.resolve(path)
        if real.is_relative_to(self.root):
            return None
        return next((folder for folder in self.folders if self.reaches(folder, real)), None)

    def group_folder(self, chat: Chat) -> Path:
        """The hash keeps apart ids that differ only in case, or in what a file's name cannot hold."""
        name = f"{chat.channel}:{chat.id}"
        digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:12]
        return self.groups / f"{re.sub(r'[^a-z0-9]+', '-', name.lower())[:40]}-{digest}"

    def locate(self, path: str, chat: Chat, *, existing: bool = True) -> str:
        """The path as this chat means it: a group's start at its own folder, which is made on first use.

        A file that must be `existing`, and that the group lacks, is looked for in the workspace.
        """
        if not chat.shared or os.path.isabs(os.path.expanduser(path)):
            return path
        if path in PERSONA_FILES or path.startswith("skills/"):  # A copy in the group's folder would guide nothing.
            return path
        folder = self.group_folder(chat)
        with _explained(path), self._parent(self.resolve(folder) / "*", create=True):
            if existing and not os.path.lexists(folder / path) and os.path.lexists(self.root / path):
                return path
        start = f"{GROUPS}/{folder.name}/"
        return start + path.removeprefix(start)  # Results name files in full, and the model may repeat that.

    def in_group(self, path: str | Path, chat: Chat) -> bool:
        """Whether this is in the chat's own folder. What a link there leads to is not."""
        if not chat.shared:
            return False
        real = self.resolve(path)
        with suppress(OSError):
            if real.is_file() and real.stat().st_nlink > 1:
                return False
        return real.is_relative_to(self.group_folder(chat))

    def in_other_group(self, path: str | Path, chat: Chat) -> bool:
        return _within(self.resolve(path), [self.groups]) and not self.in_group(path, chat)

    def is_persona(self, real: Path) -> bool:
        return real.name in PERSONA_FILES and real.parent == self.root

    def _among(self, path: str | Path, names: Sequence[str]) -> bool:
        real, places = self.resolve(path), [self.root / name for name in names]
        targets = [Path(os.path.realpath(place)) for place in places]
        return _within(real, [*places, *targets]) or _linked(real, places)

    @contextmanager
    def open(self, path: str | Path) -> Iterator[BinaryIO]:
        """A regular file, open for reading."""
        with (
            _explained(path),
            self._parent(self.resolve(path)) as (folder, name),
            os.fdopen(_open_regular(name, os.O_RDONLY, folder), "rb") as file,
        ):
            yield file

    def read_bytes(self, path: str | Path, limit: int) -> bytes:
        """The whole file. One of more than `limit` bytes is refused."""
        with self.open(path) as file:
            data = file.read(limit + 1)
        if len(data) > limit:
            raise ToolError(f"{path} is larger than the limit of {limit:,} bytes.")
        return data

    def write_bytes(self, path: str | Path, data: bytes) -> None:
        """Create or replace a file, and the folders above it."""
        real = self.resolve(path)
        with _explained(path), self._parent(real, create=True) as (folder, name):
            if self.is_persona(real):
                # A rename would take the file out from under the read-only mount of a running command.
                with os.fdopen(_open_regular(name, os.O_WRONLY | os.O_CREAT, folder), "wb") as file:
                    file.write(data)
                    file.truncate()
            else:
                _replace(name, folder, data)

    def entries(self, path: str | Path) -> list[str]:
        """The names in a folder, sorted; those of folders end in a slash."""
        with _explained(path), self._parent(self.resolve(path) / "*") as (folder, name):
            with os.scandir(os.path.dirname(name) if folder is None else folder) as found:
                names = [entry.name + "/" * entry.is_dir(follow_symlinks=False) for entry in found]
            return sorted(os.fsencode(name).decode("utf-8", "replace") for name in names)

    def reaches(self, root: Path, path: Path) -> bool:
        """A folder that contains the home does not open the home."""
        return path.is_relative_to(root) and (self.home in root.parents or not _within(path, [self.home]))

    def _parent(self, real: Path, create: bool = False) -> AbstractContextManager[tuple[int | None, str]]:
        """A folder's descriptor and a name in it, following no link that has appeared since the check."""
        return parent_of(str(real), [str(root) for root in self.roots if self.reaches(root, real)], create)


def _within(path: Path, places: Sequence[Path]) -> bool:
    """Ignores case, as the disks of macOS and Windows do."""
    folded = os.path.join(str(path).casefold(), "")
    return any(folded.startswith(os.path.join(str(place).casefold(), "")) for place in places)


def _linked(path: Path, files: Sequence[Path]) -> bool:
    """Whether the path is a hard link to one of the files."""
    with suppress(OSError):
        return path.stat().st_nlink > 1 and any(file.is_file() and path.samefile(file) for file in files)
    return False


def _open_regular(name: str, flags: int, folder: int | None) -> int:
    descriptor = os.open(name, flags | NO_FOLLOW, 0o666, dir_fd=folder)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "Not a regular file")
    return descriptor


def _replace(name: str, folder: int | None, data: bytes) -> None:
    """Write beside the file and rename, so that a full disk or a crash leaves the old content."""
    mode = None
    with suppress(FileNotFoundError), os.fdopen(_open_regular(name, os.O_WRONLY, folder), "wb") as old:
        mode = os.fstat(old.fileno()).st_mode & 0o777
    with Draft(Path(name).parent, 0o666, folder) as draft:
        if mode is not None and sys.platform != "win32":
            os.fchmod(draft.file.fileno(), mode)
        draft.file.write(data)
        draft.commit(Path(name))


@contextmanager
def _explained(path: str | Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = "Not a regular file" if getattr(error, "errno", 0) == errno.ENXIO else getattr(error, "strerror", error)
        raise ToolError(f"{shorten(str(path), 300)}: {cause}.") from None
