"""What `start` asks at a terminal when it finds no model."""

import asyncio
from dataclasses import replace

import click

from symbiote.config.env import write_env
from symbiote.config.load import Config
from symbiote.core.errors import SymbioteError
from symbiote.daemon.instance import Launch
from symbiote.providers.discover import KEY_VARIABLES, check, discover


def offer_provider(config: Config, launch: Launch) -> Launch:
    """A key that works goes into .env, where this start and every later one finds it."""
    if asyncio.run(discover(config.env)):
        return launch
    click.echo(
        "Symbiote needs a model, and found no provider's key and no Ollama.\n"
        "  key    paste an API key\n"
        "  local  download a model and run it on this machine (about 3 GB)\n"
        "  later  start without one"
    )
    while True:
        choice = click.prompt("Which", type=click.Choice(["key", "local", "later"]))
        if choice != "key":
            return replace(launch, local="") if choice == "local" else launch
        try:
            _take_key(config)
        except SymbioteError as error:
            click.echo(error, err=True)
        else:
            return launch


def _take_key(config: Config) -> None:
    variable = KEY_VARIABLES[
        click.prompt("Provider", type=click.Choice([kind for kind in KEY_VARIABLES if kind != "copilot"]))
    ]
    key = click.prompt("API key (not shown)", hide_input=True).strip()
    if not key:
        raise SymbioteError("That key is blank.")
    env = {**config.env, variable: key}
    click.echo("Checking the key…")
    asyncio.run(check(asyncio.run(discover(env))[0], env))
    config.home.create()
    write_env(config.home.env, variable, key)
    click.echo(f"Saved as {variable} in {config.home.env}.")
