"""`symbiote login`."""

import asyncio
import os

import click

from symbiote.config.env import read_env, write_env
from symbiote.config.home import Home
from symbiote.daemon.process import furnish
from symbiote.providers.copilot_auth import device_login, exchange
from symbiote.providers.table import COPILOT_TOKEN, GITHUB_API

GITHUB = "https://github.com"


@click.command()
@click.argument("service", type=click.Choice(["copilot"]))
@click.option("--github-url", metavar="URL", default=GITHUB, show_default=True, help="Where to log in.")
@click.option("--base-url", metavar="URL", default=GITHUB_API, show_default=True, help="The address of GitHub's API.")
def login(service: str, github_url: str, base_url: str) -> None:
    """Log in to a provider that has no API key, and keep its token in .env."""
    home = Home.default()
    read_env(home.env)  # a damaged file is reported before the trip to the browser
    token = copilot_login(github_url, base_url)
    furnish(home)
    write_env(home.env, COPILOT_TOKEN, token)
    if (os.environ.get(COPILOT_TOKEN) or token) != token:
        click.echo(f"Unset {COPILOT_TOKEN} in your environment: it wins over the token just saved.", err=True)
    click.echo(f"Logged in. The token is in {home.env}.")
    click.echo(f'Next: symbiote init --provider {service}, or add {{"type": "{service}"}} to "providers" and restart.')


def copilot_login(github_url: str = GITHUB, base_url: str = GITHUB_API) -> str:
    """A GitHub token that is known to reach Copilot."""
    click.echo("This use of Copilot is unofficial: GitHub may block it, or restrict your account.")
    token = asyncio.run(
        device_login(github_url.rstrip("/"), lambda address, code: click.echo(f"Open {address} and enter {code}"))
    )
    asyncio.run(exchange(base_url, token))
    return token
