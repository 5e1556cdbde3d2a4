"""`symbiote mcp`."""

import click

from symbiote.cli.client import Client
from symbiote.config.home import Home

LONGEST_WAIT = 3600  # A turn may be long, and the MCP client has a limit of its own.


@click.command()
def mcp() -> None:
    """Serve memory and the agent to an MCP client, on standard input and output."""
    from symbiote.mcp.server import make_server  # loads the SDK, which `--help` can do without

    make_server(lambda: Client(Home.default(), LONGEST_WAIT)).run("stdio")
