"""Puts the database's persona files and skills into a backup, where this machine's copies are behind."""

from pathlib import Path

from symbiote.config.home import Home
from symbiote.core.errors import StorageError
from symbiote.daemon.backup.archive import Archive
from symbiote.security.mirror import CONFLICTS
from symbiote.security.mirror.plan import Agreed, plan
from symbiote.security.mirror.rows import BLOBS, TABLE, StoredFile
from symbiote.security.mirror.tree import Tree
from symbiote.security.stamps import path_of
from symbiote.storage.files.cache_mark import CacheMark
from symbiote.storage.interface import Storage
from symbiote.storage.local import LocalFiles


def is_mirror(name: str) -> bool:
    """A backup holds the files themselves. Their rows would outdate them, once they are edited in a restored home."""
    return name == f"{TABLE}.jsonl" or name.startswith(f"{BLOBS}/")


def add_mirrored(archive: Archive, home: Home, then: Storage) -> set[Path]:
    """`then` is the state that is being saved. Returns the files of the workspace that are thereby dealt with."""
    mark, stored = CacheMark.read(home.state), then.table(TABLE).rows(StoredFile)
    if not stored or not mark or mark.left:  # In a home that has left its database, the rows are old.
        return set()
    tree = Tree(home.workspace.resolve())
    found = plan(tree, stored, Agreed.load(LocalFiles(home.state)).versions)
    for key, data in found.conflicts.items():
        archive.add_bytes(f"{CONFLICTS}/backup-{stored[key].digest[:12]}/{path_of(key).as_posix()}", data)
    for row in found.take:
        if not row.deleted:
            if (content := then.blobs(BLOBS).get(row.digest)) is None:
                raise StorageError(f"The content of {row.key} is missing from the database.")
            name, mode = f"workspace/{path_of(row.key).as_posix()}", 0o755 if row.executable else 0o644
            archive.add_bytes(name, content, mode, untrusted=row.untrusted)
    return {tree.path(row.key) for row in found.take}
