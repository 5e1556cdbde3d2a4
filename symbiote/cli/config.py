"""`symbiote config`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from symbiote.cli.terminal import argument, show
from symbiote.config.env import read_env, with_environment
from symbiote.config.home import Home
from symbiote.core.errors import Invalid
from symbiote.daemon.instance import running

if TYPE_CHECKING:
    from symbiote.config.editing import SettingsFile

ENV = "env."
file_option = click.option(
    "--config",
    "path",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The settings file. By default, the one that the running daemon uses, else symbiote.json.",
)


@click.group()
def config() -> None:
    """Read and change settings, by keys such as budget.dailyUsd or providers.0.model. env.NAME is a variable."""


@config.command("get")
@click.argument("key", type=argument, required=False)
@file_option
def get(key: str | None, path: Path | None) -> None:
    """Show a setting or its default, or all that are written. Secrets are masked."""
    from symbiote.config.keys import value_at
    from symbiote.config.masking import MASK

    file, _ = _open(path)
    if key and key.startswith(ENV):
        if key.removeprefix(ENV) not in with_environment(read_env(file.home.env)):
            raise Invalid(f"{key} is not set.")
        show(MASK)
        return
    value: Any = file.shown()
    if key:
        place = file.locate(key, value)
        if (value := value_at(value, place.key)) is None:
            if place.kind is Any:
                raise Invalid(f"{key}: there is no such key in {file.path}.")
            value = place.default
    show(value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False))


@config.command("set", context_settings={"ignore_unknown_options": True})  # A group's id may be negative.
@click.argument("key", type=argument)
@click.argument("value", type=argument)
@file_option
def set_(key: str, value: str, path: Path | None) -> None:
    """Change a setting. Lists and objects are JSON. The value `-` is read from standard input or a hidden prompt."""
    if value == "-":
        typed = click.prompt(f"{key} (not shown)", hide_input=True) if sys.stdin.isatty() else sys.stdin.read()
        if not (value := argument(typed).rstrip("\r\n")):
            raise Invalid(f"{key}: no value was given.")
    _change(key, value, path)


@config.command()
@click.argument("key", type=argument)
@file_option
def unset(key: str, path: Path | None) -> None:
    """Remove a setting, so that its default counts."""
    _change(key, None, path)


def _open(path: Path | None) -> "tuple[SettingsFile, bool]":
    """The file, and whether a running daemon uses it."""
    from symbiote.config.editing import SettingsFile
    from symbiote.daemon.catalog import CATALOG

    home = Home.default()
    instance = running(home)
    in_use = Path(instance.launch.config) if instance and instance.launch.config else home.settings
    file = SettingsFile(home, (path or in_use).absolute(), CATALOG)
    return file, bool(instance and instance.url) and file.path.resolve() == in_use.resolve()


def _change(key: str, value: str | None, path: Path | None) -> None:
    from symbiote.cli.client import Client

    file, live = _open(path)
    variable = key.removeprefix(ENV) if key.startswith(ENV) else None
    if live:
        client = Client(file.home, timeout=120)
        if variable is None:
            answer = client.post("settings/key", {"key": key, "value": value})
        else:
            answer = client.post("settings/env", {"name": variable, "value": value or ""})
        notes = [
            *answer["notes"],
            *(f"{each} takes effect after `symbiote restart`." for each in answer["restartNeeded"]),
        ]
    elif variable is None:
        notes = file.change(file.setting(key, value)).notes
    else:
        notes = file.change(lambda shown: shown, {variable: value or ""}).notes
    show("\n".join([f"{'Removed' if value is None else 'Set'} {key}.", *notes]))
