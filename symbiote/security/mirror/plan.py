"""Decides, when a machine begins to serve, which of its files give way to the database's."""

import hashlib
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

from pydantic import BaseModel, ConfigDict, Field

from symbiote.config.files import replace_file
from symbiote.config.persona import STARTERS
from symbiote.security.mirror.rows import StoredFile
from symbiote.security.mirror.tree import SKILLS, Tree, is_mirrored
from symbiote.storage.local import LocalFiles

NOTE = "workspace.json"


class Agreed(BaseModel):
    """What this machine and the database last had in common. It tells an edit from a stale copy."""

    model_config = ConfigDict(defer_build=True)

    machine: str = Field(default_factory=lambda: secrets.token_hex(8))
    versions: dict[str, str] = {}

    @classmethod
    def load(cls, local: LocalFiles) -> Self:
        try:
            return cls.model_validate_json(local.derived(NOTE).read_bytes())
        except (OSError, ValueError):
            return cls()

    def save(self, local: LocalFiles) -> None:
        local.derived().mkdir(mode=0o700, exist_ok=True)
        replace_file(local.derived(NOTE), self.model_dump_json().encode())


@dataclass
class Plan:
    here: dict[str, str]
    """The versions on this machine's disk."""
    take: list[StoredFile] = field(default_factory=list)
    """To write here, or to delete here."""
    conflicts: dict[str, bytes] = field(default_factory=dict)
    """Those of `take` that were also changed here, with what they hold here."""


def plan(tree: Tree, stored: Mapping[str, StoredFile], agreed: Mapping[str, str]) -> Plan:
    """It changes nothing. Whatever else differs from the database was changed here alone."""
    scan = tree.scan()
    files = tree.read(scan, list(scan.stamps))
    found = Plan({key: row.version for key, (row, _) in files.items()})
    skills_lost = not (tree.root / SKILLS).exists()
    for key, row in stored.items():
        ours, before = found.here.get(key), agreed.get(key)
        if not is_mirrored(key) or scan.hides(key) or ours == (None if row.deleted else row.version):
            continue
        if row.deleted:
            if ours == (before or row.version):
                found.take.append(row)
        elif ours is None:
            if before != row.version or key in STARTERS or skills_lost:
                found.take.append(row)
        elif ours == before or _is_starter(files[key][0]):
            found.take.append(row)
        elif before != row.version:
            found.take.append(row)
            found.conflicts[key] = files[key][1]
    found.take.sort(key=lambda row: not row.deleted)  # A file may be in the way of a folder.
    return found


def _is_starter(row: StoredFile) -> bool:
    text = STARTERS.get(row.key)
    forms = (text, text.replace("\n", "\r\n")) if text else ()
    return any(hashlib.sha256(each.encode()).hexdigest() == row.digest for each in forms)
