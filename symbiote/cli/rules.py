"""`symbiote rules`."""

import json
from typing import Any

import click

from symbiote.cli.client import Client
from symbiote.cli.options import json_option
from symbiote.cli.terminal import argument, show
from symbiote.config.home import Home
from symbiote.core.text import shorten


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def rules(context: click.Context, as_json: bool) -> None:
    """List and manage the rules that wake the agent for new mail."""
    if not context.invoked_subcommand:
        context.invoke(list_, as_json=as_json)


@rules.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the mail rules, with their permits and last runs."""
    found = Client(Home.default()).get("mail/rules")
    text = "\n".join(map(_shown, found["rules"])) or "There are no mail rules."
    show(json.dumps(found, indent=2) if as_json else text)


@rules.command()
@click.argument("prompt")
@click.option("--name", help="A name for lists.")
@click.option("--from", "sender", help="Part of the sender's name or address.")
@click.option("--to", help="Part of a recipient's name or address.")
@click.option("--subject", help="Part of the subject.")
@click.option("--words", help="Words that the email must all contain.")
@click.option("--folder", help="By default, INBOX.")
@click.option("--any-hour", is_flag=True, help="Run during quiet hours too.")
@json_option
def add(as_json: bool, any_hour: bool, **given: str | None) -> None:
    """Give the agent PROMPT for each new email that matches."""
    body = {key: argument(text) for key, text in given.items() if text is not None}
    rule = Client(Home.default()).post("mail/rules", {**body, "quietHours": not any_hour})
    show(json.dumps(rule, indent=2) if as_json else _shown(rule))


@rules.command()
@click.argument("rule", metavar="ID")
def delete(rule: str) -> None:
    """Delete a mail rule."""
    Client(Home.default()).delete(f"mail/rules/{argument(rule)}")
    show("Deleted.")


def _shown(rule: dict[str, Any]) -> str:
    lines = [f"{rule['id']}  {rule['state']}  {rule['filter']}  {shorten(rule['name'] or rule['prompt'], 70)}"]
    lines.append(rule["detail"])
    for permit in rule["permits"]:
        lines.append(f"Allowed: {permit['what']}. Take it back with: symbiote approvals undo {permit['id']}")
    lines += [f"{run['started']}  {run['outcome']}  {run['detail']}".rstrip() for run in rule["runs"][:3]]
    return "\n  ".join(filter(None, lines))
