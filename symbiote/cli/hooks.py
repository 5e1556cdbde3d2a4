"""`symbiote hooks`."""

import json
from typing import Any

import click

from symbiote.cli.client import Client
from symbiote.cli.options import json_option
from symbiote.cli.terminal import argument, show
from symbiote.config.home import Home
from symbiote.core.text import shorten

HOOK = click.argument("hook", metavar="ID")


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def hooks(context: click.Context, as_json: bool) -> None:
    """List and manage webhooks: secret URLs by which other programs start the agent."""
    if not context.invoked_subcommand:
        context.invoke(list_, as_json=as_json)


@hooks.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the webhooks."""
    found = Client(Home.default()).get("hooks")
    show(json.dumps(found, indent=2) if as_json else "\n".join(map(_line, found["hooks"])) or "There are no webhooks.")


@hooks.command()
@click.argument("name")
@click.option("--prompt", required=True, help="What the agent is to do with each post.")
@json_option
def add(name: str, prompt: str, as_json: bool) -> None:
    """Make a webhook, and print its URL."""
    made = Client(Home.default()).post("hooks", {"name": argument(name), "prompt": argument(prompt)})
    show(json.dumps(made, indent=2) if as_json else made["url"])
    click.echo(f"Made the webhook {made['id']}. Its URL is a secret, and is shown only this once.", err=True)


@hooks.command("show")
@HOOK
@json_option
def show_(hook: str, as_json: bool) -> None:
    """Show a webhook, its permits and its recent runs."""
    found = Client(Home.default()).get(f"hooks/{argument(hook)}")
    if as_json:
        show(json.dumps(found, indent=2))
        return
    show(f"{found['id']}  {found['name']}\n{found['prompt']}")
    for permit in found["permits"]:
        show(f"  permit {permit['id']}  {permit['what']}")
    for run in found["runs"]:
        show(f"  {run['started']}  {run['outcome']}  {run['detail']}".rstrip())


@hooks.command()
@HOOK
def revoke(hook: str) -> None:
    """End a webhook's URL and its permits."""
    Client(Home.default()).delete(f"hooks/{argument(hook)}")
    show("Revoked.")


def _line(hook: dict[str, Any]) -> str:
    last = f"last {hook['runs'][0]['started']} {hook['runs'][0]['outcome']}" if hook["runs"] else "never ran"
    return f"{hook['id']}  {last}  {shorten(hook['name'] or hook['prompt'], 70)}"
