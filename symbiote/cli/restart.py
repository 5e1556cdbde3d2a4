"""`symbiote restart`."""

from dataclasses import replace

import click

from symbiote.cli.options import standby_option
from symbiote.cli.service.control import in_charge, start_service
from symbiote.cli.start import run
from symbiote.cli.stop import halt
from symbiote.config.home import Home
from symbiote.core.errors import Invalid
from symbiote.daemon.instance import Launch, running


@click.command()
@standby_option
def restart(standby: bool) -> None:
    """Stop the agent and start it in the background, with the same options, or as its service."""
    from symbiote.daemon.process import check, read_config

    home = Home.default()
    instance = running(home)
    manager = in_charge(home, instance)
    launch = instance.launch if instance else Launch()
    if standby:
        if manager and not manager.stands_by():
            raise Invalid("The service was installed without --standby. Run `symbiote service install --standby`.")
        launch = replace(launch, standby=True)
    if instance:
        # A slip in the settings must not cost a working daemon. With --local, their providers are not used.
        config = read_config(home, launch)
        if launch.local is None:
            check(config)
    halt(home, manager)
    if manager:
        start_service(manager)
    else:
        run(home, replace(launch, service=None), detach=True)
