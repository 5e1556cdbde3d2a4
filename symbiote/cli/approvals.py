"""`symbiote approvals`."""

import json
from typing import Any

import click

from symbiote.cli.client import Client
from symbiote.cli.options import json_option
from symbiote.cli.terminal import argument, show
from symbiote.config.home import Home


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def approvals(context: click.Context, as_json: bool) -> None:
    """List and decide the tool calls that wait for you."""
    if context.invoked_subcommand:
        return
    found = Client(Home.default()).get("approvals")
    if as_json:
        show(json.dumps(found, indent=2))
        return
    for each in found["approvals"]:
        given = each["arguments"]
        _line(f"{each['id']}  {each['tool']} {_place(each)}")
        _line(f"  It would {each['description']}.")
        _line(f"  Call: {given if isinstance(given, str) else json.dumps(given, ensure_ascii=False)}")
        _line(f"  Why: {each['reason']}")
        if each["sources"]:
            _line(f"  Untrusted text came from: {', '.join(each['sources'])}")
        if each["widens"]:
            _line(f"  --{'task' if each['task'] else 'chat'} or --always also allows: {each['widens']}")
    show("Decide with: symbiote approvals approve ID, or deny ID" if found["approvals"] else "Nothing is waiting.")


@approvals.command()
@click.argument("approval", metavar="ID")
@click.option("--chat", is_flag=True, help="Also allow calls like it in that chat.")
@click.option("--task", is_flag=True, help="Also allow calls like it for that task, webhook or mail rule.")
@click.option("--always", is_flag=True, help="Also allow calls like it in every chat.")
def approve(approval: str, chat: bool, task: bool, always: bool) -> None:
    """Let a call run."""
    if chat + task + always > 1:
        raise click.UsageError("Give one of --chat, --task and --always.")
    scope = "always" if always else "chat" if chat else "task" if task else "once"
    Client(Home.default()).post(f"approvals/{argument(approval)}", {"approve": True, "scope": scope})
    show("Approved.")


@approvals.command()
@click.argument("approval", metavar="ID")
def deny(approval: str) -> None:
    """Refuse a call."""
    Client(Home.default()).post(f"approvals/{argument(approval)}", {"approve": False})
    show("Denied.")


@approvals.command()
@json_option
def permits(as_json: bool) -> None:
    """List what --chat, --task and --always have allowed."""
    found = Client(Home.default()).get("permits")
    if as_json:
        show(json.dumps(found, indent=2))
        return
    for each in found["permits"]:
        _line(f"{each['id']}  {each['what']}  ({_place(each)})")
    show("Take one back with: symbiote approvals undo PERMIT" if found["permits"] else "There are no permits.")


@approvals.command()
@click.argument("permit")
def undo(permit: str) -> None:
    """Take a permit back, so that such calls ask again."""
    Client(Home.default()).delete(f"permits/{argument(permit)}")
    show("Undone.")


def _place(found: dict[str, Any]) -> str:
    return f"for the {found['task']}" if found["task"] else f"in {found['sessionId'] or 'every chat'}"


def _line(text: str) -> None:
    """What is hidden or dropped could be approved unseen, so every unprintable character is spelled out."""
    show("".join(char if char.isprintable() else ascii(char)[1:-1] for char in text))
