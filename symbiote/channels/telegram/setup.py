"""The Telegram part of `symbiote init`."""

import asyncio
import secrets

import click

from symbiote.channels.declaration import SetupRequest, SetupResult
from symbiote.channels.telegram.api import BotApi, Json
from symbiote.channels.telegram.settings import API, TOKEN, TOKEN_VARIABLE, user_id
from symbiote.config.proxy import Proxies
from symbiote.core.errors import Invalid, SymbioteError

WAIT_SECONDS = 600


def set_up(request: SetupRequest) -> SetupResult:
    try:
        token = _token(request)
        owners = [str(each) for each in request.section.get("owners", [])]
        owner = request.flags["owner"] and user_id(request.flags["owner"])
        if request.check:
            api = BotApi(request.section.get("apiUrl", API), token, Proxies(request.env))
            me = asyncio.run(_prove(api, ask=request.ask))
            if request.ask and not (owner or owners):
                owner = asyncio.run(_meet_owner(api, me))
        if not (owner or owners):
            raise Invalid("Give --telegram-owner, your user id, or run this in a terminal to have it found.")
    except SymbioteError as error:
        raise SymbioteError(f"{str(error).rstrip('.')}. Nothing was written.") from None
    if owner and owner not in owners:
        owners.append(owner)
    return SetupResult({"token": f"${{{TOKEN_VARIABLE}}}", "owners": owners}, {TOKEN_VARIABLE: token})


def _token(request: SetupRequest) -> str:
    token = request.flags["token"]
    if request.ask and not token:
        click.echo("Open https://t.me/BotFather, send /newbot, and answer its two questions.")
        hint = f"; Enter keeps {TOKEN_VARIABLE}" if TOKEN_VARIABLE in request.env else ""
        token = click.prompt(f"Paste the token (not shown{hint})", default="", show_default=False, hide_input=True)
    token = token.strip() or request.env.get(TOKEN_VARIABLE, "").strip()
    if not TOKEN.fullmatch(token):
        raise Invalid(f"A bot token like 1234:ABC is needed: give --telegram-token or set {TOKEN_VARIABLE}.")
    return token


async def _prove(api: BotApi, *, ask: bool) -> Json:
    async with api:
        me: Json = await api.call("getMe")
        hooked = (await api.call("getWebhookInfo"))["url"]
        click.echo(f"The bot is https://t.me/{me['username']}")
        if hooked:
            problem = "The bot has a webhook, so its messages go to another program."
            if not (ask and click.confirm(f"{problem} Remove the webhook?")):
                raise SymbioteError(f"{problem} Run `symbiote init --telegram` in a terminal to remove it.")
            await api.call("deleteWebhook")
    return me


async def _meet_owner(api: BotApi, me: Json) -> str:
    """Anybody can write to a bot, so the owner is whoever sends a code that only this terminal has shown."""
    code = secrets.token_hex(6)
    click.echo(f"Open https://t.me/{me['username']}?start={code} and press Start, or send the bot this code: {code}")
    try:
        async with api, asyncio.timeout(WAIT_SECONDS):
            offset = None
            while True:
                for update in await api.call("getUpdates", offset=offset, timeout=25, allowed_updates=["message"]):
                    offset = update["update_id"] + 1
                    match update.get("message"):
                        case {"chat": {"type": "private"}, "from": {"id": user}, "text": text} if code in text.split():
                            await api.call("getUpdates", offset=offset, limit=1)  # The agent need not answer it.
                            click.echo(f"Your user id is {user}.")
                            return str(user)
    except TimeoutError:
        raise SymbioteError("The code did not arrive. Run this again, or give --telegram-owner.") from None
