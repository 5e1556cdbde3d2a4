"""`symbiote restart`."""

from dataclasses import replace

import click

from symbiote.cli.service.control import in_charge, start_service
from symbiote.cli.start import run
from symbiote.cli.stop import halt
from symbiote.config.home import Home
from symbiote.daemon.instance import Launch, running


@click.command()
def restart() -> None:
    """Stop the agent and start it in the background, with the same --config and --local, or as its service."""
    from symbiote.daemon.process import build, read_config

    home = Home.default()
    instance = running(home)
    manager = in_charge(home, instance)
    if instance:
        # A slip in the settings must not cost a working daemon. With --local, their providers are not used.
        config = read_config(home, instance.launch)
        if instance.launch.local is None:
            build(config)
    halt(home, manager)
    if manager:
        start_service(manager)
    else:
        run(home, replace(instance.launch, service=None) if instance else Launch(), detach=True)
