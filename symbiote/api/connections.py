"""What can be connected in the console, and whether mail and calendars answer."""

import asyncio
from typing import Literal

from aiohttp import web
from pydantic.alias_generators import to_camel
from typing_extensions import TypedDict

from symbiote.api.routing import Routes
from symbiote.api.wire import use
from symbiote.channels.table import channel_types, installed
from symbiote.config.extras import missing
from symbiote.config.load import Config
from symbiote.config.mail_services import SERVICES
from symbiote.core.errors import NotFound, SymbioteError
from symbiote.core.text import shorten

routes = Routes()


class ChannelOffer(TypedDict):
    name: str
    title: str
    steps: list[str]
    first: list[str]
    then: str
    install: str | None


class MailProvider(TypedDict):
    domains: list[str]
    advice: str


class Offers(TypedDict):
    channels: list[ChannelOffer]
    mailProviders: list[MailProvider]
    mailInstall: str | None
    calendarInstall: str | None


class Checked(TypedDict):
    state: Literal["connected", "down"]
    detail: str


@routes.get("/api/v1/connections")
async def offers(request: web.Request) -> Offers:
    """What can be connected: the steps for each chat service, the known mail providers, and any extra to install."""
    return await asyncio.to_thread(_offers)


@routes.post("/api/v1/connections/mail")
async def check_mail(request: web.Request) -> Checked:
    """Log in to the mail servers of the settings. Nothing is sent."""
    config = use(request, Config)
    if not (settings := config.settings.mail):
        raise NotFound("The settings name no mailbox.")
    if settings.service and not settings.service.takes_passwords:
        return {"state": "down", "detail": settings.service.advice}
    if install := await asyncio.to_thread(missing, "mail"):
        return {"state": "down", "detail": f"Mail needs an extra. Install it with: {install}"}
    from symbiote.mail.check import check_login

    try:
        await check_login(settings)
    except SymbioteError as error:
        return {"state": "down", "detail": config.redact(str(error))}
    return {"state": "connected", "detail": f"Logged in as {settings.address}."}


@routes.post("/api/v1/connections/calendars/{name}")
async def check_calendar(request: web.Request) -> Checked:
    """Read one calendar of the settings."""
    config, name = use(request, Config), request.match_info["name"]
    if not (settings := config.settings.calendars.get(name)):
        raise NotFound(f'The settings name no calendar "{shorten(name, 60)}".')
    from symbiote.tools.calendar.trial import try_calendar

    try:
        return {"state": "connected", "detail": config.redact(await try_calendar(name, settings, config.proxies))}
    except SymbioteError as error:
        return {"state": "down", "detail": config.redact(str(error))}


def _offers() -> Offers:
    channels = [
        ChannelOffer(
            name=name,
            title=kind.title,
            steps=list(kind.steps),
            first=[to_camel(field) for field in kind.first or kind.secrets],
            then=kind.setup.then if kind.setup else "",
            install=missing(name, kind.extra_modules) if kind.extra_modules else None,
        )
        for name, kind in channel_types(list(installed())).items()
    ]
    return {
        "channels": channels,
        "mailProviders": [{"domains": list(each.domains), "advice": each.advice} for each in SERVICES],
        "mailInstall": missing("mail"),
        "calendarInstall": missing("calendar"),
    }
