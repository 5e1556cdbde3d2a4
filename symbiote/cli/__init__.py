"""The `symbiote` command: a table of subcommands, each imported only when it is used."""

import importlib
import io
import sys

import click

from symbiote.config.errors import WrongSetting
from symbiote.core.errors import SymbioteError

# Each is a module of this package that holds a click command of the same name.
COMMANDS = (
    "init",
    "config",
    "login",
    "start",
    "stop",
    "restart",
    "status",
    "logs",
    "chat",
    "sessions",
    "memory",
    "tasks",
    "rules",
    "hooks",
    "skills",
    "usage",
    "pair",
    "approvals",
    "undo",
    "service",
    "backup",
    "restore",
    "mcp",
    "doctor",
)
EX_CONFIG = 78  # tells a service manager not to try again


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="symbiote")
def symbiote() -> None:
    """A personal AI agent on your own machine. Its files are in SYMBIOTE_HOME, by default ~/.symbiote."""


def main() -> None:
    for stream in sys.stdin, sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        symbiote(prog_name="symbiote", windows_expand_args=False)
    except (SymbioteError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(EX_CONFIG if isinstance(error, WrongSetting) else 1)
