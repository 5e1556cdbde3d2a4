"""The Matrix part of `symbiote init`."""

import asyncio

import aiohttp
import click

from symbiote.channels.declaration import SetupRequest, SetupResult
from symbiote.channels.matrix.api import Api, path
from symbiote.channels.matrix.settings import MODULES, PASSWORD_VARIABLE, MatrixSettings, user_id
from symbiote.config.extras import missing
from symbiote.config.proxy import Proxies
from symbiote.config.section import validate
from symbiote.core.errors import Invalid, SymbioteError


def set_up(request: SetupRequest) -> SetupResult:
    flags, section, env = request.flags, request.section, request.env
    user, password, owner = flags["user"], flags["password"], flags["owner"]
    owners = list(section.get("owners", []))
    if request.ask and not user:
        click.echo("The agent needs a Matrix account of its own. Register one as you would for a person.")
        user = click.prompt("The agent's id, such as @agent:example.org", default=section.get("user"), type=str)
    if request.ask and not password:
        hint = f"; Enter keeps {PASSWORD_VARIABLE}" if PASSWORD_VARIABLE in env else ""
        password = click.prompt(f"Its password (not shown{hint})", default="", show_default=False, hide_input=True)
    if request.ask and not owner:
        owner = click.prompt("Your own Matrix id", default=owners[0] if owners else None, type=str)
    user, password = user or section.get("user", ""), password or env.get(PASSWORD_VARIABLE, "")
    if owner and user_id(owner) not in owners:
        owners.append(user_id(owner))
    if not (user and password and owners):
        raise Invalid("Give --matrix-user, --matrix-password and --matrix-owner. Nothing was written.")
    if user_id(user) in owners:
        raise Invalid("The agent needs an account of its own, not yours. Nothing was written.")
    keys = {"user": user_id(user), "owners": owners}
    if homeserver := flags["homeserver"] or section.get("homeserver"):
        keys["homeserver"] = homeserver
    settings = validate(MatrixSettings, keys, "channels", "matrix")
    if request.check:
        try:
            asyncio.run(_prove(settings, password, Proxies(env)))
        except SymbioteError as error:
            raise SymbioteError(f"{error} Nothing was written.") from None
    if command := missing("matrix", MODULES):
        click.echo(f"Matrix needs an extra. Install it before you start: {command}")
    return SetupResult({**keys, "password": f"${{{PASSWORD_VARIABLE}}}"}, {PASSWORD_VARIABLE: password})


async def _prove(settings: MatrixSettings, password: str, proxies: Proxies) -> None:
    async with aiohttp.ClientSession(connector=proxies.connector()) as http:
        api = Api(http, settings)
        await api.discover()
        await api.log_in(password, "symbiote init")
        await api.call("POST", path("logout"), {})
