"""`symbiote mcp`. The SDK is imported inside each command, since `--help` can do without it."""

import json
import os
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING

import click

from symbiote.cli.client import Client
from symbiote.cli.options import json_option
from symbiote.cli.terminal import show
from symbiote.config.home import Home
from symbiote.core.errors import NotFound, SymbioteError
from symbiote.daemon.instance import running

if TYPE_CHECKING:
    from symbiote.config.load import Config
    from symbiote.mcp.oauth import Login

LONGEST_WAIT = 3600  # A turn may be long, and the MCP client has a limit of its own.


@click.group(invoke_without_command=True)
@click.pass_context
def mcp(context: click.Context) -> None:
    """Serve memory and the agent to an MCP client, on standard input and output. Or manage MCP servers."""
    if context.invoked_subcommand is None:
        from symbiote.mcp.server import make_server

        make_server(lambda: Client(Home.default(), LONGEST_WAIT)).run("stdio")


@mcp.command()
@click.argument("name")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def login(name: str, no_browser: bool) -> None:
    """Log in to a hosted MCP server."""
    import asyncio
    import webbrowser

    from symbiote.mcp.terminal_login import log_in

    def show_page(url: str) -> None:
        show(f"Open this address to log in:\n\n{url}\n")
        show("If the browser is on another machine, it ends on a page that cannot load. Paste that address here.")
        sys.stdout.flush()
        # Without a display, a text browser would take over the terminal.
        display = sys.platform in ("darwin", "win32") or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys()
        if display and not no_browser:
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    asyncio.run(log_in(_login(name), show_page, show))
    show(f"Logged in to {name}.")
    _tell_daemon(name)


@mcp.command()
@click.argument("name")
def logout(name: str) -> None:
    """Delete a hosted MCP server's tokens, and ask it to revoke them."""
    import asyncio

    revoked = asyncio.run(_login(name).end())
    show(f"Logged out of {name}." if revoked else f"No tokens for {name} are kept now. The server revoked none.")
    _tell_daemon(name)


@mcp.command("list")
@json_option
def list_servers(as_json: bool) -> None:
    """Show each MCP server and its state."""
    servers = {
        name: {"state": "disabled" if entry.disabled else "not running", "detail": entry.fault}
        for name, entry in _config().settings.mcp_servers.items()
    }
    if running(Home.default()):
        servers |= Client(Home.default()).get("status")["mcpServers"]
    if as_json:
        click.echo(json.dumps([{"name": name, **each} for name, each in servers.items()], indent=2))
        return
    if not servers:
        show("There is no MCP server. Add one under mcpServers in symbiote.json.")
    for name, each in servers.items():
        show(f"{name}: {each['state']}" + (f" ({each['detail']})" if each["detail"] else ""))


def _config() -> "Config":
    """The settings that the daemon was started with, if it runs."""
    from symbiote.config.load import load

    home = Home.default()
    instance = running(home)
    return load(home, Path(instance.launch.config) if instance and instance.launch.config else None)


def _login(name: str) -> "Login":
    from symbiote.mcp.oauth import Login

    config = _config()
    if name not in config.settings.mcp_servers:
        raise NotFound(f'There is no MCP server "{name}" in {config.path}.')
    config.home.create()
    return Login(name, config.settings.mcp_servers[name], config)


def _tell_daemon(name: str) -> None:
    if running(Home.default()):
        try:
            Client(Home.default()).post("mcp/reconnect", {"name": name})
        except SymbioteError as error:
            show(str(error))
