"""`symbiote restore`."""

from contextlib import suppress
from pathlib import Path

import click

from symbiote.cli.offline import with_database
from symbiote.cli.terminal import argument, show
from symbiote.config.home import Home
from symbiote.core.errors import Invalid


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Move an existing home aside. It is never deleted.")
def restore(file: Path, force: bool) -> None:
    """Make the home from a backup. The agent must be stopped."""
    from symbiote.daemon.backup.unpack import restore_home

    home = Home.default()
    if aside := restore_home(home, file, force=force):
        show(argument(f"The home that was there is now {aside}"))
    show(argument(f"Restored {home.root}"))
    with suppress(Invalid):  # The start reports settings that do not load.
        if with_database(home):
            show(
                "Its settings name a database, which is untouched. A start moves this home into an empty schema, "
                "and refuses one that holds a home.\n"
                "For a new schema: symbiote config set storage.schema NAME\n"
                "For files:        symbiote config unset storage"
            )
    show("Next: symbiote start")
