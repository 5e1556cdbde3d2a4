"""`symbiote start`."""

import gc
import sys
from contextlib import ExitStack
from pathlib import Path

import click

from symbiote.cli import EX_CONFIG
from symbiote.cli.options import standby_option
from symbiote.cli.terminal import attended, show_sign_in
from symbiote.config.errors import WrongSetting
from symbiote.config.home import Home
from symbiote.daemon.instance import AlreadyRunning, Launch, claim, running
from symbiote.daemon.notify import Notifier
from symbiote.storage.format import check_format


@click.command()
@click.option("--config", type=click.Path(path_type=Path), metavar="FILE", help="Settings in place of symbiote.json.")
@click.option("--detach", "-d", is_flag=True, help="Run in the background.")
@click.option(
    "--local",
    is_flag=False,
    flag_value="",
    metavar="[MODEL]",
    help="Set up and use a model on this machine: an Ollama name or a Hugging Face repository.",
)
@standby_option
@click.option("--background", is_flag=True, hidden=True)
@click.option("--service", type=click.Choice(["systemd", "launchd", "windows"]), hidden=True)
def start(
    config: Path | None, detach: bool, local: str | None, standby: bool, background: bool, service: str | None
) -> None:
    """Start the agent."""
    launch = Launch(str(config.absolute()) if config else None, local, service, standby)
    try:
        # Only systemd rotates what a service prints.
        run(Home.default(), launch, detach=detach, background=background or service in ("launchd", "windows"))
    except (WrongSetting, AlreadyRunning) as error:
        if not service:
            raise
        click.echo(f"Error: {error}", err=True)
        sys.exit(0 if service == "launchd" else EX_CONFIG)  # launchd tries again after any status but 0.


def run(home: Home, launch: Launch, *, detach: bool, background: bool = False) -> None:
    """`background` marks the process that --detach starts, whose standard error nobody watches."""
    check_format(home.state)
    if instance := running(home):
        raise AlreadyRunning(home, instance)

    gc.disable()  # Imports make many objects, which all stay.
    from symbiote.cli.local import local_model
    from symbiote.daemon.process import furnish, read_config, serve

    gc.freeze()
    gc.set_threshold(20_000)  # Journals too make many objects and little garbage.
    gc.enable()

    notifier = Notifier.take()  # before the settings copy the environment
    config = read_config(home, launch)
    if attended() and launch.local is None and not config.settings.chain:
        from symbiote.cli.offer import offer_provider

        launch = offer_provider(config, launch)
    home.create()
    with ExitStack() as stack:
        stack.enter_context(claim(home, launch))
        furnish(home)
        # With --detach too the set-up happens here, where its progress can be seen.
        config = stack.enter_context(local_model(read_config(home, launch), launch.local))
        if not detach:
            serve(config, launch, lambda url: show_sign_in(url, config.token), notifier, log_to_stderr=not background)
            return

    from symbiote.cli.background import start_in_background

    started = start_in_background(home, launch)
    if started.url:
        click.echo(f"{config.settings.name} is running at {started.url}. `symbiote stop` ends it.")
        show_sign_in(started.url, config.token)
    else:
        click.echo(f"{config.settings.name} is standing by. {started.waiting} `symbiote stop` ends it.")
