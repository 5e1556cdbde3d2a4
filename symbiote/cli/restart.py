"""`symbiote restart`."""

import click

from symbiote.cli.start import run
from symbiote.cli.stop import end
from symbiote.config.home import Home
from symbiote.daemon.instance import Launch, running


@click.command()
def restart() -> None:
    """Stop the agent and start it in the background, with the same --config and --local."""
    from symbiote.daemon.process import build, read_config

    home = Home.default()
    if instance := running(home):
        # A slip in the settings must not cost a working daemon. With --local, their providers are not used.
        config = read_config(home, instance.launch)
        if instance.launch.local is None:
            build(config)
        end(home, instance)
    run(home, instance.launch if instance else Launch(), detach=True)
