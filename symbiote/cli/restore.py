"""`symbiote restore`."""

from pathlib import Path

import click

from symbiote.cli.terminal import argument, show
from symbiote.config.home import Home


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Move an existing home aside. It is never deleted.")
def restore(file: Path, force: bool) -> None:
    """Make the home from a backup. The agent must be stopped."""
    from symbiote.daemon.backup.unpack import restore_home

    home = Home.default()
    if aside := restore_home(home, file, force=force):
        show(argument(f"The home that was there is now {aside}"))
    show(argument(f"Restored {home.root}\nNext: symbiote start"))
