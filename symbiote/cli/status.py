"""`symbiote status`."""

import json
import sys
from datetime import timedelta

import click

from symbiote.cli.client import Client
from symbiote.cli.options import json_option
from symbiote.cli.terminal import show, show_sign_in
from symbiote.config.home import Home
from symbiote.daemon.instance import running

NOT_RUNNING = 3  # as init scripts and systemctl have it


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show how the agent is doing. Exits with 3 if it is not running."""
    home = Home.default()
    instance = running(home)
    if not instance:
        show(json.dumps({"running": False}) if as_json else "Symbiote is not running. Start it with `symbiote start`.")
        sys.exit(NOT_RUNNING)
    process = {"running": True, "pid": instance.pid, "url": instance.url}
    if instance.waiting:
        text = f"Symbiote is standing by (process {instance.pid}). {instance.waiting}"
        show(json.dumps(process | {"standby": True, "waiting": instance.waiting}) if as_json else text)
        return
    if not instance.url:
        show(json.dumps(process) if as_json else f"Symbiote is starting (process {instance.pid}).")
        return
    client = Client(home)
    report = client.get("status")
    if as_json:
        show(json.dumps(process | report, indent=2))
        return
    uptime = timedelta(seconds=int(report["uptimeSeconds"]))
    show(f"{report['name']} is running at {instance.url} (process {instance.pid}, up {uptime}).")
    parts = [("Provider", each["name"], each) for each in report["providers"]]
    parts += [("Channel", name, each) for name, each in report["channels"].items()]
    parts += [("MCP server", name, each) for name, each in report["mcpServers"].items()]
    for kind, name, part in parts:
        show(f"{kind} {name}: {part['state']}" + (f" ({part['detail']})" if part["detail"] else ""))
        for tool, cause in part.get("leftOut", {}).items():
            show(f"  Its tool {tool} is left out: {cause}.")
        for note in part.get("notes", []):
            show(f"  {note}")
    storage = report["storage"]
    health = f", {storage['state']} ({storage['detail']})" if storage["detail"] else ""
    show(f"Storage: {storage['backEnd']}{health}")
    if storage["lacks"]:
        show(f"  This machine lacks what an earlier one had: {', '.join(storage['lacks'])}")
    for line in storage["leftOut"]:
        show(f"  Not in step with the database: {line}")
    show(f"Queue: {report['queue']['running']} running, {report['queue']['waiting']} waiting")
    for problem in report["problems"]:
        show(f"Problem: {problem}")
    show_sign_in(instance.url, client.token)
