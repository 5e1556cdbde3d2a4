"""What stays behind when another machine takes over: files outside the database, and the meaning of labels."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from symbiote.config.env import read_env
from symbiote.config.home import PERSONA_FILES
from symbiote.config.load import Config
from symbiote.core.errors import Invalid
from symbiote.core.text import well_formed
from symbiote.security.file_taint import FileTaint
from symbiote.security.mirror.rows import Machine
from symbiote.security.mirror.tree import SKILLS
from symbiote.security.stamps import identity_of, key_of, path_of
from symbiote.storage.interface import Table
from symbiote.storage.local import CODE, LocalFiles
from symbiote.storage.system import Exposure, Label, System

MOST_NAMED = 50
_KEPT = {
    "whatsapp": "the WhatsApp login",
    "matrix": "the Matrix login and keys",
    "mcp": "the logins to MCP servers",
    "browser": "the browser's logins",
    CODE: "the folders of execute_code",
}


def belongings(config: Config) -> tuple[str, ...]:
    """What this machine holds that the database does not, by name only."""

    def found() -> Iterator[str]:
        local = LocalFiles(config.home.state)
        yield from (what for name, what in _KEPT.items() if _holds_any(local.kept(name)))
        if _holds_any(local.derived("checkpoints")):
            yield "the checkpoints for undo"
        with suppress(Invalid):
            yield from map(_secret, read_env(config.home.env))
        names = sorted(set(os.listdir(config.home.workspace)) - {*PERSONA_FILES, SKILLS})
        paths = [config.home.workspace / name for name in names if not name.startswith(".")][:MOST_NAMED]
        yield from (well_formed(f"workspace/{path.name}") for path in paths if path.is_file() or _holds_any(path))

    return tuple(map(config.redact, found()))


def still_lacking(machine: Machine, has: tuple[str, ...], config: Config) -> tuple[str, ...]:
    here = {*has, *map(_secret, config.env)}
    return tuple(each for each in machine.lacks if each not in here)


def arrive(table: Table, system: System, taint: FileTaint, me: str, workspace: Path) -> None:
    """Make this the current machine, and the labels its own."""
    machines, root = table.rows(Machine), key_of(workspace)
    last = last_machine(table)
    if last and (last.key, last.workspace) == (me, root):
        return
    if not last:
        table.put(Machine(me, root))
        return
    # A label whose file is not here has no identity, so it waits: for a copy, or for its own machine's return.
    keys = {key: moved_key(key, last, root) for key in system.rows(Label)}
    if keys:
        system.put(*(Label(key, identity_of(path_of(key))) for key in keys.values()))
        system.remove(Label, *(keys.keys() - keys.values()))
    since = min((row.since for row in system.rows(Exposure).values()), default=None)
    if me in machines and (own := machines[me].exposed) is not None:
        taint.expose(own)
    lacks = tuple(dict.fromkeys((*last.has, *last.lacks)))
    table.put(replace(last, current=False, exposed=since), Machine(me, root, lacks=lacks))
    table.remove(Machine, *(key for key, each in machines.items() if not each.current and each.exposed is None))


def last_machine(table: Table) -> Machine | None:
    return next((each for each in table.rows(Machine).values() if each.current), None)


def moved_key(key: str, origin: Machine, workspace: str) -> str:
    """A label's key from that machine, for a workspace that is elsewhere."""
    return workspace + key.removeprefix(origin.workspace) if key.startswith(f"{origin.workspace}/") else key


def _secret(name: str) -> str:
    return f"{name} in .env"


def _holds_any(folder: Path) -> bool:
    with suppress(OSError), os.scandir(folder) as entries:
        return any(entries)
    return False
