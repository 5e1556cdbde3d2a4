"""`symbiote service`."""

import json
import os
import re
import sys
from pathlib import Path

import click

from symbiote.cli.options import json_option
from symbiote.cli.service.control import last_error, manager_for, start_service
from symbiote.config.env import TOKEN, read_env
from symbiote.config.files import read_text, replace_file
from symbiote.config.home import Home
from symbiote.daemon.instance import Launch, running

# What a service has without a shell.
GIVEN = re.compile(
    r"PATH|(SYMBIOTE_)?HOME|USER(NAME|PROFILE)?|LOGNAME|SHELL|LANG|TMPDIR|TE?MP|(LOCAL)?APPDATA|XDG_\w+|DBUS_\w+"
)


@click.group()
def service() -> None:
    """Run the agent at each login and after a crash, under systemd, launchd or Task Scheduler."""


@service.command()
@click.option("--config", type=click.Path(path_type=Path), metavar="FILE", help="Settings in place of symbiote.json.")
@click.option(
    "--standby/--no-standby", default=None, help="Wait while another daemon serves the database. Default: as before."
)
def install(config: Path | None, standby: bool | None) -> None:
    """Install the service and start it, in place of a running agent. Safe to run again."""
    from symbiote.cli.stop import halt
    from symbiote.daemon.process import check, furnish, read_config
    from symbiote.providers.discover import KEY_VARIABLES

    home = Home.default()
    manager, instance = manager_for(home), running(home)
    in_use = Path(instance.launch.config) if instance and instance.launch.config else None
    config = config.absolute() if config else in_use or manager.installed_config()
    file = config or home.settings
    click.echo(f"Settings: {file}")
    if standby is None:
        standby = instance.launch.standby if instance else manager.stands_by()
    definition = manager.render(config, standby)
    # Check the settings as the service will meet them: without this shell's secrets.
    stored = read_env(home.env)
    named = re.findall(r"\$\{(?:env:)?(\w+)", read_text(file)) if file.is_file() else []
    for name in TOKEN, *KEY_VARIABLES.values(), *(each for each in named if not GIVEN.fullmatch(each)):
        if (value := os.environ.pop(name, None)) and value != stored.get(name):
            click.echo(f"The service will not see this shell's {name}. To use it, put it in {home.env}.", err=True)
    settings = read_config(home, Launch(str(config) if config else None, standby=standby))
    furnish(home)
    check(settings)

    fresh = not manager.file.exists()
    manager.file.parent.mkdir(parents=True, exist_ok=True)
    replace_file(manager.file, definition)
    try:
        manager.enable()
    except BaseException:
        if fresh:
            manager.file.unlink()
        raise
    click.echo(f"Installed {manager.file}.")
    halt(home, manager)
    start_service(manager)
    if advice := manager.advice():
        click.echo(advice)


@service.command()
def uninstall() -> None:
    """Stop the service and remove it. The home is kept."""
    from symbiote.cli.stop import end

    home = Home.default()
    manager = manager_for(home)
    if not manager.file.exists():
        click.echo("The service is not installed.")
        return
    manager.stop()
    if (instance := running(home)) and instance.launch.service:
        end(home, instance)
    manager.remove()
    click.echo(f"Removed {manager.name}. Your files are still in {home.root}.")


@service.command()
@json_option
def status(as_json: bool) -> None:
    """Show whether the service is installed and running. Exits with 3 if it is not running."""
    from symbiote.cli.status import NOT_RUNNING

    home = Home.default()
    manager, instance = manager_for(home), running(home)
    installed, active = manager.file.exists(), bool(instance and instance.launch.service)
    state = manager.state() if installed else "not installed"
    error = last_error(manager.output) if installed and not active else ""
    if as_json:
        facts = {"name": manager.name, "file": str(manager.file), "installed": installed, "running": active}
        click.echo(json.dumps(facts | {"state": state, "error": error or None}))
    elif not installed:
        click.echo("The service is not installed. `symbiote service install` adds it.")
    else:
        click.echo(f"{manager.name}: {state}\nDefinition: {manager.file}")
        if error:
            click.echo(f"Last error: {error}")
        if not instance:
            click.echo("The agent is not running. `symbiote restart` starts the service.")
        else:
            doing = "standing by" if instance.waiting else "running"
            click.echo(f"The agent is {doing} (process {instance.pid}){'' if active else ', but was started by hand'}.")
    sys.exit(0 if active else NOT_RUNNING)
