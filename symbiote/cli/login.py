"""`symbiote login`."""

import time

import click

from symbiote.channels import qr
from symbiote.channels.declaration import Linking
from symbiote.channels.table import channel_types
from symbiote.cli.client import Client
from symbiote.cli.terminal import save_secret
from symbiote.config.env import read_env, with_environment
from symbiote.config.home import Home
from symbiote.config.proxy import Proxies
from symbiote.core.errors import SymbioteError
from symbiote.providers.table import COPILOT_TOKEN, GITHUB_API

GITHUB = "https://github.com"
LINK_MINUTES = 10
SERVICES = ["copilot", *(name for name, kind in channel_types().items() if kind.linking)]


@click.command()
@click.argument("service", metavar=f"{{{'|'.join(SERVICES)}}}")
@click.option("--phone", metavar="NUMBER", help="Link a channel with a code to type, in place of the QR code.")
@click.option("--github-url", metavar="URL", default=GITHUB, show_default=True, help="Where to log in.")
@click.option("--base-url", metavar="URL", default=GITHUB_API, show_default=True, help="The address of GitHub's API.")
def login(service: str, phone: str | None, github_url: str, base_url: str) -> None:
    """Link a channel's account to the running agent, or log in to Copilot and keep its token in .env."""
    from symbiote.daemon.process import furnish

    home = Home.default()
    if service != "copilot":
        kind = channel_types([service]).get(service)
        if not (kind and kind.linking):
            raise click.UsageError(f"There is no login for {service}. Choose from {', '.join(SERVICES)}.")
        link_channel(Client(home), service, kind.linking, phone)
        return
    if phone:
        raise click.UsageError("--phone is for a channel.")
    env = with_environment(read_env(home.env))
    token = copilot_login(Proxies(env), github_url, base_url)
    furnish(home)
    save_secret(home, COPILOT_TOKEN, token)
    click.echo(f"Logged in. The token is in {home.env}.")
    click.echo(f'Next: symbiote init --provider {service}, or add {{"type": "{service}"}} to "providers".')


def copilot_login(proxies: Proxies, github_url: str = GITHUB, base_url: str = GITHUB_API) -> str:
    """A GitHub token that is known to reach Copilot."""
    import asyncio

    from symbiote.providers.copilot_auth import device_login, exchange

    click.echo("This use of Copilot is unofficial: GitHub may block it, or restrict your account.")
    token = asyncio.run(
        device_login(
            github_url.rstrip("/"), lambda address, code: click.echo(f"Open {address} and enter {code}"), proxies
        )
    )
    asyncio.run(exchange(base_url, token, proxies))
    return token


def link_channel(client: Client, name: str, linking: Linking, phone: str | None) -> None:
    path, shown = f"channels/{name}/link", ""
    if linking.warning:
        click.echo(linking.warning)
    deadline = time.monotonic() + LINK_MINUTES * 60
    while (link := client.get(path))["state"] != "connected":
        if link["state"] == "down":
            raise SymbioteError(link["detail"])
        if time.monotonic() > deadline:
            raise SymbioteError(f"Nothing was linked in {LINK_MINUTES} minutes. {link['detail']}".strip())
        if link["qr"] and phone and not (shown and link["code"]):
            shown = client.post(path, {"phone": phone})["code"]
            click.echo(f"{linking.code_steps}, and enter {shown}")
        elif link["qr"] and not phone and link["qr"] != shown:
            shown = link["qr"]
            click.echo(qr.for_terminal(shown, linking.steps))
        time.sleep(0.5)
    click.echo(f"Linked: {link['detail'].removesuffix('.')}.")
    for group in client.get(f"channels/{name}/groups")["groups"]:
        click.echo(f"Group {group['id']}: {''.join(filter(str.isprintable, group['name']))}")
