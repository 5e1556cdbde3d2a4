"""What checkpoints are made of."""

import stat
from dataclasses import dataclass, field
from typing import NamedTuple


class Entry(NamedTuple):
    """A file, link or folder as it was at one time."""

    mode: int
    content: str = ""
    """The SHA-256 of a file's bytes or of a link's target."""
    size: int = 0
    modified: int = 0
    saved: bool = True
    """False for a file of which there is no copy, and for a folder that was not looked into."""
    untrusted: bool = False

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


class Change(NamedTuple):
    path: str
    before: Entry | None
    after: Entry | None

    @property
    def destroys(self) -> bool:
        """Whether what an older file held is gone."""
        if not self.before or self.before.is_folder:
            return bool(self.before and not self.before.saved and not self.after)
        return not self.after or not same(self.before, self.after._replace(mode=self.before.mode))

    def lacks_copy(self, now: Entry | None) -> str:
        """Why it cannot be taken back for want of a copy, if so."""
        if self.before and not self.before.saved and not (self.before.is_folder and now and now.is_folder):
            return "there is no copy, since it was too large or could not be read"
        if now and not now.saved and not self.before:  # It may be an older file under a new name.
            return "it was not removed, since no copy of it could be made"
        return ""


@dataclass(frozen=True)
class Turn:
    id: str
    session_id: str
    """For a sub-agent, that of the chat that it works for."""


@dataclass(frozen=True)
class Checkpoint:
    id: int
    session_id: str
    at: float
    undone: bool
    files: int


@dataclass
class Undone:
    """What an undo did. The lists hold paths."""

    checkpoint: int
    restored: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    """Changed since, so left as they are."""
    failed: dict[str, str] = field(default_factory=dict)
    """Each with its cause."""
    untrusted: set[str] = field(default_factory=set)
    """Those of the restored that had a label."""
    redo: int | None = None
    """The checkpoint that takes this undo back."""


def same(one: Entry | None, other: Entry | None) -> bool:
    if one is None or other is None:
        return one is other
    if one.is_folder or other.is_folder:
        return one.mode == other.mode
    if one.saved and other.saved:
        return (one.mode, one.content) == (other.mode, other.content)
    return (one.mode, one.size, one.modified) == (other.mode, other.size, other.modified)
