"""Writes a backup."""

import os
import re
from collections.abc import Callable, Container
from contextlib import suppress
from pathlib import Path

from symbiote.config.files import Draft
from symbiote.config.home import Home
from symbiote.core.tools import ToolError
from symbiote.daemon.backup.archive import Archive, unwritable, writing_to
from symbiote.daemon.backup.labels import Labelled, state_then
from symbiote.daemon.backup.manifest import MANIFEST, Manifest
from symbiote.daemon.backup.mirrored import add_mirrored, is_mirror
from symbiote.daemon.backup.scratch import working
from symbiote.security.workspace import Workspace
from symbiote.storage.files.instant import StateTree, hold
from symbiote.storage.format import FORMAT
from symbiote.storage.local import CODE
from symbiote.storage.postgres.cache import OWN_FOLDERS
from symbiote.tools.code.folders import UNTRUSTED

BACKUPS = "backups"
_APART = ("state", "workspace", "ollama", BACKUPS)  # The first two have their own way in; Ollama is a download.
_LOG_OR_BLOB = re.compile(r"(\.jsonl|/[0-9a-f]{64})$")
Fetch = Callable[[Home], None]
"""Fills an empty home with the database's stores, which then stand in for those of the cache."""


def pack(home: Home, workspace: Workspace, target: Path, *, running: bool, fetch: Fetch | None = None) -> list[str]:
    """Returns what was left out, each with its reason. The target appears only once it is whole."""
    try:
        with working(home, target) as (scratch, drafts), Draft(drafts) as draft:
            with writing_to(draft.file, scratch) as archive:
                _fill(archive, home, workspace, scratch, running, fetch)
            draft.commit(target)
    except OSError as error:
        raise unwritable(error) from error
    return archive.left_out


def _fill(
    archive: Archive, home: Home, workspace: Workspace, scratch: Path, running: bool, fetch: Fetch | None
) -> None:
    roots, folders = [str(workspace.home), str(workspace.root)], workspace.roots != [workspace.root]
    archive.add_bytes(MANIFEST, Manifest(format=FORMAT, roots=roots, folders=folders).model_dump_json().encode())
    # Databases come first: a channel's login must not have moved on past a message that the journals lack.
    tree = StateTree(home.state, {CODE, *_add_databases(archive, StateTree(home.state, {CODE}))})
    held, instant = hold(tree, scratch)
    if fetch:
        (fetched := Home(scratch / "fetched")).create()
        fetch(fetched)
        held = {name: each for name, each in held.items() if name.partition("/")[0] not in OWN_FOLDERS}
        held |= hold(StateTree(fetched.state), scratch)[0]
    then = state_then(held, scratch)
    archive.untrusted = Labelled(then, workspace, instant if running else None)
    # The workspace comes next, as close to the instant as can be.
    _add_confined(archive, "workspace", workspace.root, workspace, add_mirrored(archive, home, then))
    _add_code(archive, tree.state / CODE, scratch)
    _add_rest_of_home(archive, home)
    for name in tree.folders():
        with suppress(FileNotFoundError):
            archive.add_folder(f"state/{name}", tree.state / name)
    for name, each in sorted(held.items()):
        if is_mirror(name):
            continue
        try:
            with open(each.link, "rb") as file:
                archive.add_file(f"state/{name}", tree.state / name, file, each.status, each.size)
        except PermissionError as error:
            archive.note(tree.state / name, error.strerror)
    for name, target in tree.links.items():
        with suppress(FileNotFoundError):
            archive.add_link(f"state/{name}", tree.state / name, os.path.relpath(target, (tree.state / name).parent))
    for name, reason in tree.unreadable.items():
        archive.note(tree.state / name, reason)


def _add_databases(archive: Archive, tree: StateTree) -> list[str]:
    """SQLite changes its files in place. Returns the names that are thereby dealt with."""
    done = []
    for name, path in tree.files(tree.folders()):
        with suppress(OSError):  # It is reported when it is taken as a plain file.
            if (
                not _LOG_OR_BLOB.search(name)
                and _is_database(path)
                and archive.add_database(f"state/{name}", Path(path))
            ):
                done += [name + suffix for suffix in ("", "-wal", "-shm", "-journal")]
    return done


def _is_database(path: str) -> bool:
    with open(path, "rb") as file:
        return file.read(16) == b"SQLite format 3\0"


def _add_confined(
    archive: Archive, name: str, root: Path, confined: Workspace, done: Container[Path] = ()
) -> set[Path]:
    """For a folder in which a command may swap a file for a link just now. Returns the files that it added."""
    added = set()
    for each, path in archive.walk(name, root):
        if path in done:
            continue
        try:
            with confined.open(path) as file:
                archive.add_file(each, path, file)
            added.add(path)
        except ToolError as error:
            archive.note(path, error)
    return added


def _add_code(archive: Archive, root: Path, scratch: Path) -> None:
    for folder in sorted(root.resolve().glob("*")):
        name = f"state/{CODE}/{folder.name}"
        added = _add_confined(archive, name, folder, Workspace(Home(scratch), [str(folder)], scratch))
        if folder / UNTRUSTED not in added and (folder / UNTRUSTED).exists():  # It was marked during the copy.
            archive.add_bytes(f"{name}/{UNTRUSTED}", b"")


def _add_rest_of_home(archive: Archive, home: Home) -> None:
    files = []
    for path in sorted(home.root.iterdir()):
        if path in (home.settings, home.env):  # The owner may keep these elsewhere, behind a link.
            files.append((path.name, path))
        elif path.name not in (*_APART, MANIFEST) and not path.name.endswith(".tmp"):
            files += archive.walk(path.name, path)
    for name, path in files:
        try:
            with path.open("rb") as file:
                archive.add_file(name, path, file)
        except OSError as error:
            archive.note(path, error.strerror)
