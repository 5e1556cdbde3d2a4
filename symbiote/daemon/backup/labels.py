"""Carries the labels of untrusted files through a backup, to wherever it is restored."""

import asyncio
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from symbiote.config.home import Home
from symbiote.daemon.backup.manifest import Manifest
from symbiote.daemon.backup.mirrored import is_mirror
from symbiote.security.file_taint import TICK, changed_at, identity_of, key_of, path_of, stamp_of
from symbiote.security.mirror.machines import last_machine, moved_key
from symbiote.security.mirror.rows import TABLE, StoredFile
from symbiote.security.workspace import Workspace
from symbiote.storage import open_storage
from symbiote.storage.files.instant import Held
from symbiote.storage.interface import Storage
from symbiote.storage.system import Exposure, Label, open_system


def state_then(held: Mapping[str, Held], scratch: Path) -> Storage:
    """The labels, persona files and skills as they were stored at the instant."""
    then = Home(scratch / "instant")
    then.create()
    for name, each in held.items():
        if name == "system.jsonl" or is_mirror(name):
            (then.state / name).parent.mkdir(exist_ok=True)
            (then.state / name).write_bytes(Path(each.link).read_bytes()[: each.size])
    return open_storage(then)


class Labelled:
    """Says whether a file is untrusted. The journals cannot vouch for one that changed after their instant."""

    def __init__(self, then: Storage, workspace: Workspace, instant: int | None) -> None:
        system = open_system(then)
        labels = system.rows(Label).values()
        self._keys, self._identities = {each.key for each in labels}, {each.identity for each in labels}
        if origin := last_machine(table := then.table(TABLE)):  # They may have been made on another machine.
            self._keys = {moved_key(key, origin, key_of(workspace.root)) for key in self._keys}
            planted = (row for row in table.rows(StoredFile).values() if row.untrusted and not row.deleted)
            self._keys |= {key_of(workspace.root / path_of(row.key)) for row in planted}
        self._since = [row.since for row in system.rows(Exposure).values()]
        self._since += [instant - int(TICK * 1e9)] if instant else []
        self._workspace = workspace

    def __call__(self, path: Path, status: os.stat_result) -> bool:
        space = self._workspace
        if space.is_persona(path) or not any(space.reaches(root, path) for root in space.roots):
            return False
        known = key_of(path) in self._keys or stamp_of(status) in self._identities
        return known or any(changed_at(status) >= since for since in self._since)


def relabel(unpacked: Path, home: Path, names: Iterable[Path], manifest: Manifest) -> None:
    """Label the files below `unpacked` for the day that it is renamed to `home`."""
    system = open_system(open_storage(Home(unpacked)))
    old = [key for key in system.rows(Label) if any(path_of(key).is_relative_to(root) for root in manifest.roots)]
    system.remove(Label, *old)
    if not manifest.folders:  # All that it covered is labelled now. Left, it would cover every restored file.
        system.remove(Exposure, *system.rows(Exposure))
    if labels := [Label(key_of(home / name), identity_of(unpacked / name)) for name in names]:
        system.put(*labels)
    system.tidy()
    asyncio.run(system.sync())
