"""`symbiote backup`."""

import os
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from symbiote.cli.offline import catch_up, database_of, is_cache, with_database
from symbiote.cli.terminal import argument, show
from symbiote.config.home import Home
from symbiote.core.errors import Busy, Invalid, NotFound
from symbiote.daemon.instance import Instance, running
from symbiote.storage.format import check_format

if TYPE_CHECKING:
    from symbiote.config.load import Config
    from symbiote.daemon.backup.pack import Fetch

MOST_LISTED = 20


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
def backup(file: Path | None) -> None:
    """Save the home and its secrets as a .tar.gz, also while the agent runs. By default, in its backups/."""
    from symbiote.cli.service.control import manager_for
    from symbiote.config.load import load
    from symbiote.daemon.backup.pack import BACKUPS, pack
    from symbiote.security.sandbox import LINUX_SYSTEM, MACOS_SYSTEM
    from symbiote.security.sandbox.owner import OwnersMachine
    from symbiote.security.workspace import Workspace

    home = Home.default()
    if not home.state.is_dir() and not with_database(home):
        raise NotFound(f"There is nothing to back up in {home.root}. `symbiote init` makes a home.")
    check_format(home.state)
    instance = running(home)
    named = instance.launch.config if instance else manager_for(home).installed_config()
    settings, usual = Path(named or home.settings).absolute(), home.root / BACKUPS
    config = None
    try:
        config = load(home, settings if named else None)
        workspace = labelled = Workspace(home, config.settings.tools.folders, settings)
    except (Invalid, OSError) as error:
        show(argument(f"The settings do not load, so tools.folders may not be known in full. {error}"))
        workspace = Workspace(home, _written_folders(home, settings), settings)
        labelled = Workspace(home, ["."], settings)  # Any file of the home may then be an untrusted one.
    target = (file or usual).resolve()
    if not file or target.is_dir():
        target /= f"symbiote-{time.strftime('%Y-%m-%d-%H%M%S')}.tar.gz"
    system = [Path(each) for each in (*LINUX_SYSTEM, *MACOS_SYSTEM)]
    readable = *workspace.roots, *system, *OwnersMachine(workspace, system, None).extras().readable
    if any(workspace.reaches(root, target) for root in readable):
        raise Invalid(f"The model could read {target}, and a backup holds your secrets. Name another place.")
    if target.is_relative_to(home.root):
        if target.parent != usual:
            raise Invalid(f"Inside the home, a backup belongs in {usual}. Name that, or a place outside.")
        usual.mkdir(mode=0o700, exist_ok=True)
    if target.exists() and not _is_backup(target):
        raise Invalid(f"{target} exists and is not a backup. Name another file.")
    if not target.parent.is_dir():
        raise Invalid(f"There is no folder {target.parent}.")
    fetch = _make_current(home, config, instance)
    left_out = pack(home, labelled, target, running=bool(instance and not fetch), fetch=fetch)
    if not settings.is_relative_to(home.root):
        left_out.insert(0, f"{settings}: settings outside the home")
    for line in left_out[:MOST_LISTED]:
        show(argument(f"Left out {line}"))
    if more := left_out[MOST_LISTED:]:
        show(f"Left out {len(more):,} more.")
    show(argument(f"Saved {target} ({target.stat().st_size / 1e6:,.1f} MB). It holds your keys: keep it private."))


def _make_current(home: Home, config: "Config | None", instance: Instance | None) -> "Fetch | None":
    """Bring a database's cache up to date. A standby keeps changing its own, so there the state is fetched anew."""
    from symbiote.storage.postgres.errors import OtherHome

    if instance and instance.url:
        return None
    if not (config and config.settings.storage.url):
        if is_cache(home.state):
            show("The settings name no database, so this saves the cache of one as it is. It may be behind.")
        return None
    if not instance:
        try:
            catch_up(config)
        except OtherHome as error:
            show(argument(f"This saves this machine's files, and nothing from the database. {error}"))
        finally:
            database_of(config).release()
        return None

    def fetch(scratch: Home) -> None:
        database = database_of(replace(config, home=scratch, opened={}))
        try:
            database.follow()
        finally:
            database.release()
        if not is_cache(scratch.state):
            raise Busy("The home has not moved into the database yet. Try again once Symbiote has started.")

    return fetch


def _written_folders(home: Home, settings: Path) -> list[str]:
    """As much of tools.folders as can be read from settings that do not load."""
    from symbiote.config.env import read_env
    from symbiote.config.load import REFERENCE, read_settings

    env = dict(os.environ)
    with suppress(Invalid, OSError):
        env = read_env(home.env) | env
    with suppress(Invalid, OSError):
        match read_settings(settings):
            case {"tools": {"folders": list(folders)}}:
                return [REFERENCE.sub(lambda name: env.get(name[1], name[0]), str(each)) for each in folders]
    return []


def _is_backup(path: Path) -> bool:
    import tarfile

    from symbiote.daemon.backup.manifest import MANIFEST

    if not (path.is_file() and tarfile.is_tarfile(path)):
        return False
    with tarfile.open(path) as archive:
        return bool((first := archive.next()) and first.name == MANIFEST)
