"""The `symbiote` command: a table of subcommands, each imported only when it is used."""

import atexit
import gc
import importlib
import io
import sys

import click

from symbiote.config.errors import WrongSetting
from symbiote.core.errors import SymbioteError

# Each is a module of this package that holds a click command of the same name. The first sentence of its help is
# repeated here, so that `--help` imports none of them; a test holds the two equal.
COMMANDS = {
    "init": "Write the settings, the key and starter persona files.",
    "config": "Read and change settings, by keys such as budget.dailyUsd or providers.0.model. env.NAME is a variable.",
    "login": "Link a channel's account to the running agent, or log in to Copilot and keep its token in .env.",
    "start": "Start the agent.",
    "stop": "Stop the agent.",
    "restart": "Stop the agent and start it in the background, with the same options, or as its service.",
    "status": "Show how the agent is doing.",
    "logs": "Show the end of the agent's log.",
    "chat": "Talk to the running agent.",
    "sessions": "List sessions, and see what their turns did and cost.",
    "memory": "Search, import, export and forget memories, whether or not the agent runs.",
    "tasks": "List and manage reminders and scheduled tasks.",
    "rules": "List and manage the rules that wake the agent for new mail.",
    "hooks": "List and manage webhooks: secret URLs by which other programs start the agent.",
    "skills": "List, install, update and remove skills.",
    "usage": "Show tokens and dollars by day, model, session and cause.",
    "pair": "List and admit those who asked to talk, and manage guests and tokens.",
    "approvals": "List and decide the tool calls that wait for you.",
    "undo": "Take back the last turn that changed files, or a checkpoint by its number.",
    "service": "Run the agent at each login and after a crash, under systemd, launchd or Task Scheduler.",
    "backup": "Save the home and its secrets as a .tar.gz, also while the agent runs.",
    "restore": "Make the home from a backup.",
    "mcp": "Serve memory and the agent to an MCP client, on standard input and output.",
    "doctor": "Check the setup, and say how to fix what is wrong.",
}
EX_CONFIG = 78  # tells a service manager not to try again


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(importlib.import_module(f"{__name__}.{cmd_name}"), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        limit = formatter.width - 6 - max(map(len, COMMANDS))
        rows = [(name, click.Command(name, help=text).get_short_help_str(limit)) for name, text in COMMANDS.items()]
        with formatter.section("Commands"):
            formatter.write_dl(rows)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="symbiote")
def symbiote() -> None:
    """A personal AI agent on your own machine. Its files are in SYMBIOTE_HOME, by default ~/.symbiote."""


def main() -> None:
    atexit.register(gc.freeze)  # Spares the last collection, which would walk all that was imported.
    for stream in sys.stdin, sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    try:
        symbiote(prog_name="symbiote", windows_expand_args=False)
    except (SymbioteError, OSError) as error:
        click.echo(f"Error: {error}", err=True)
        sys.exit(EX_CONFIG if isinstance(error, WrongSetting) else 1)
