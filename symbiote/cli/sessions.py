"""`symbiote sessions`. It only reads, and works whether or not the daemon runs."""

import json
from typing import Any, TextIO

import click

from symbiote.cli.client import Client
from symbiote.cli.options import TERMINAL_SESSION, json_option
from symbiote.cli.terminal import argument, local_time, print_plain
from symbiote.config.home import Home
from symbiote.core.errors import SymbioteError

PATIENCE = 5


def _default_session() -> str:
    """The one that `symbiote chat` carries on, once it has begun."""
    from symbiote.cli import journals

    return TERMINAL_SESSION if journals.has_begun(TERMINAL_SESSION) else "main"


session_argument = click.argument("session_id", metavar="[SESSION]", default=_default_session)
full_option = click.option("--full", is_flag=True, help="Do not shorten tools' arguments and results.")


@click.group()
def sessions() -> None:
    """List sessions, and see what their turns did and cost."""


@sessions.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the sessions, the most recent first."""
    _print_list(_find(""), as_json, "There are no sessions yet.")


@sessions.command("search")
@click.argument("words", nargs=-1, required=True)
@json_option
def search_(words: tuple[str, ...], as_json: bool) -> None:
    """List the sessions that hold all of WORDS, whatever their case and accents."""
    _print_list(_find(" ".join(words)), as_json, "No session holds all of those words.")


def _find(words: str) -> Any:
    """A daemon answers sooner than the journals' readers load. Without one that answers, the journals are read."""
    try:
        return Client(Home.default(), PATIENCE).get("sessions", q=argument(words))["sessions"]
    except (SymbioteError, OSError):
        from symbiote.cli import journals

        return journals.listings(argument(words))


def _print_list(found: list[dict[str, Any]], as_json: bool, none: str) -> None:
    if as_json:
        print_plain(json.dumps({"sessions": found}, indent=2))
        return
    width = max((len(each["id"]) for each in found), default=0)
    for each in found:
        when = local_time(each["updatedAt"])
        print_plain(f"{each['id']:{width}}  {when:%Y-%m-%d %H:%M}  {each['channel']:8}  {each['title']}")
        if each["match"]:
            print_plain(f"    {each['match']}")
    if not found:
        print_plain(none)


@sessions.command()
@session_argument
@click.option("--turns", "-n", type=click.IntRange(1), help="Only the last so many turns.")
@full_option
@json_option
def show(session_id: str, turns: int | None, full: bool, as_json: bool) -> None:
    """Show each turn of SESSION: tools, failed attempts, time, tokens and cost.

    By default it is the session of `symbiote chat`, or main if that has not begun.
    """
    from symbiote.cli import journals

    journals.show(session_id, turns, full, as_json)


@sessions.command()
@session_argument
@full_option
@click.option("--json", "as_json", is_flag=True, help="Print each step as a line of JSON.")
def tail(session_id: str, full: bool, as_json: bool) -> None:
    """Show the last turn of SESSION (main by default), then each step as it happens. Ctrl-C ends it."""
    from symbiote.cli import journals

    journals.tail(session_id, full, as_json)


@sessions.command()
@session_argument
@click.option(
    "--format",
    "kind",
    type=click.Choice(["markdown", "json", "jsonl"]),
    default="markdown",
    show_default=True,
    help="The conversation, the timeline, or the journal's events.",
)
@click.option("--json", "as_json", is_flag=True, help="Short for --format json.")
@click.option("--output", "-o", type=click.File("w", encoding="utf-8", lazy=True), default="-", help="Write to a file.")
def export(session_id: str, kind: str, as_json: bool, output: TextIO) -> None:
    """Write out all of SESSION (main by default)."""
    from symbiote.cli import journals

    journals.export(session_id, kind, as_json, output)
