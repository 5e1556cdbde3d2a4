"""The Slack part of `symbiote init`."""

import asyncio

import click

from symbiote.channels.declaration import SetupRequest, SetupResult
from symbiote.channels.slack.manifest import creation_link
from symbiote.channels.slack.service import require_sdk
from symbiote.channels.slack.settings import API, APP_VARIABLE, BOT_VARIABLE, SlackSettings
from symbiote.config.proxy import Proxies
from symbiote.config.section import validate
from symbiote.core.errors import Invalid, SymbioteError

BOT_STEP = "2. Under Install App, install it and paste the Bot User OAuth Token"
APP_STEP = "3. Under Basic Information, generate an app-level token with the scope connections:write and paste it"


def set_up(request: SetupRequest) -> SetupResult:
    if request.check:
        require_sdk()
    if not request.flags["bot-token"] and (request.ask or BOT_VARIABLE not in request.env):
        click.echo(f"1. Open this link, choose your workspace and create the app:\n{creation_link()}")
    bot = _token(request, "bot-token", BOT_VARIABLE, "xoxb-", BOT_STEP)
    app = _token(request, "app-token", APP_VARIABLE, "xapp-", APP_STEP)
    if request.check:
        try:
            asyncio.run(_prove(request.section.get("apiUrl", API), bot, app, Proxies(request.env)))
        except SymbioteError as error:
            raise SymbioteError(f"{error} Nothing was written. --no-check skips this check.") from None
    owner, owners = request.flags["owner"], request.section.get("owners", [])
    if request.ask and not owner:
        click.echo("4. In Slack, open your profile, then its menu of three dots, and choose Copy member ID.")
        owner = click.prompt("Your member id", default=owners[0] if owners else None, type=str)
    if not (owner or owners):
        raise Invalid("Give --slack-owner, your Slack member id. Nothing was written.")
    if owner and owner.strip() not in owners:
        owners = [*owners, *validate(SlackSettings, {"owners": [owner]}, "channels", "slack").owners]
    section = {"botToken": f"${{{BOT_VARIABLE}}}", "appToken": f"${{{APP_VARIABLE}}}", "owners": owners}
    return SetupResult(section, {BOT_VARIABLE: bot, APP_VARIABLE: app})


def _token(request: SetupRequest, flag: str, variable: str, prefix: str, step: str) -> str:
    token = request.flags[flag]
    if request.ask and not token:
        hint = f"; Enter keeps {variable}" if variable in request.env else ""
        token = click.prompt(f"{step} (not shown{hint})", default="", show_default=False, hide_input=True)
    token = (token or request.env.get(variable, "")).strip()
    if not (token.startswith(prefix) and token.isascii() and token.isprintable()):
        raise Invalid(
            f"A token that starts with {prefix} is needed: give --slack-{flag} or set {variable}. Nothing was written."
        )
    return token


async def _prove(url: str, bot: str, app: str, proxies: Proxies) -> None:
    from symbiote.channels.slack.api import Api

    async with Api(url, bot, app, proxies) as api:
        await api.sign_in()
        if api.scope_problem:
            raise SymbioteError(api.scope_problem)
        await api.socket_url()
