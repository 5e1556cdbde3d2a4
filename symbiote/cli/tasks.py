"""`symbiote tasks`."""

import json
from collections.abc import Callable
from typing import Any

import click

from symbiote.cli.client import Client
from symbiote.cli.options import json_option
from symbiote.cli.terminal import argument, show
from symbiote.config.home import Home
from symbiote.core.text import shorten

TASK = click.argument("task", metavar="ID")
OPTIONS = (
    click.option("--prompt", help="Give this to the agent, in place of delivering TEXT."),
    click.option("--name", help="A name for lists."),
    click.option("--at", help="Once, such as '2030-05-17 09:00'."),
    click.option("--in-minutes", type=float, help="Once, so long from now."),
    click.option("--time", help="Daily at this time, such as 09:00."),
    click.option("--days", help="With --time: only these days, such as mon,thu or weekdays."),
    click.option("--day-of-month", type=int, help="With --time: monthly; 31 is the last day."),
    click.option("--every-days", type=int, help="With --time: every so many days."),
    click.option("--every-minutes", type=int, help="Every so many minutes."),
    click.option("--cron", help="A cron line of five fields."),
    click.option("--timezone", help="By default, yours."),
    json_option,
)


def _with_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(OPTIONS):
        command = option(command)
    return click.argument("text", required=False)(command)


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def tasks(context: click.Context, as_json: bool) -> None:
    """List and manage reminders and scheduled tasks."""
    if not context.invoked_subcommand:
        context.invoke(list_, as_json=as_json)


@tasks.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the tasks, the soonest first."""
    found = Client(Home.default()).get("tasks")
    show(json.dumps(found, indent=2) if as_json else "\n".join(map(_line, found["tasks"])) or "There are no tasks.")


@tasks.command()
@_with_options
@click.option("--template", help="Start from a ready-made task: morning-briefing.")
@click.option("--session", "session_id", help="The chat that gets it. By default, the one that you used last.")
def add(as_json: bool, **given: Any) -> None:
    """Make a task that delivers TEXT as written, or that prompts the agent."""
    _print(Client(Home.default()).post("tasks", _body(given)), as_json)


@tasks.command("show")
@TASK
@json_option
def show_(task: str, as_json: bool) -> None:
    """Show a task, its permits and its recent runs."""
    found = Client(Home.default()).get(_path(task))
    _print(found, as_json)
    for permit in () if as_json else found["permits"]:
        show(f"  Allowed: {permit['what']}. Take it back with: symbiote approvals undo {permit['id']}")
    for run in () if as_json else found["runs"]:
        show(f"  {run['started']}  {run['outcome']}{' (late)' * run['late']}  {run['detail']}".rstrip())


@tasks.command()
@TASK
@_with_options
def edit(task: str, as_json: bool, **given: Any) -> None:
    """Change a task's words or schedule."""
    _print(Client(Home.default()).put(_path(task), _body(given)), as_json)


@tasks.command()
@TASK
def pause(task: str) -> None:
    """Keep a task from running."""
    _print(Client(Home.default()).put(_path(task), {"paused": True}))


@tasks.command()
@TASK
def resume(task: str) -> None:
    """Let a paused task run again."""
    _print(Client(Home.default()).put(_path(task), {"paused": False}))


@tasks.command()
@TASK
def run(task: str) -> None:
    """Run a task now."""
    show(f"Started. The result goes to {Client(Home.default()).post(f'{_path(task)}/run')['sessionId']}.")


@tasks.command()
@TASK
def delete(task: str) -> None:
    """Delete a task."""
    Client(Home.default()).delete(_path(task))
    show("Deleted.")


def _path(task: str) -> str:
    return f"tasks/{argument(task)}"


def _body(given: dict[str, Any]) -> dict[str, Any]:
    from pydantic.alias_generators import to_camel

    body = {to_camel(key): argument(value) if isinstance(value, str) else value for key, value in given.items()}
    return body | {"days": body["days"] and body["days"].replace(",", " ").split()}


def _print(task: dict[str, Any], as_json: bool = False) -> None:
    show(json.dumps(task, indent=2) if as_json else _line(task))


def _line(task: dict[str, Any]) -> str:
    when = f"next {task['nextRun']}" if task["nextRun"] else task["state"]
    words = shorten(task["name"] or task["text"] or f"(prompt) {task['prompt']}", 70)
    return f"{task['id']}  {when}  {task['schedule']}  to {task['sessionId']}  {words}"
