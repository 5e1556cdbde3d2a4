"""Linking a phone."""

import asyncio
from typing import TYPE_CHECKING, cast

from aiohttp import web

from symbiote.api.wire import answer, body, owner_only, use
from symbiote.channels.supervisor import Services
from symbiote.config.section import Section
from symbiote.core.errors import NotFound

if TYPE_CHECKING:
    from symbiote.channels.whatsapp.service import WhatsApp

routes = web.RouteTableDef()


class Pairing(Section):
    phone: str


@routes.get("/api/v1/channels/whatsapp/link")
async def link(request: web.Request) -> web.Response:
    """The state of the WhatsApp link, with the QR or pairing code that waits."""
    from symbiote.channels.whatsapp.qr import as_svg

    service = _service(request)
    now, code = service.link, service.pairing_code
    svg = await asyncio.to_thread(as_svg, now.qr) if now.qr else ""
    return answer({"state": now.status.state, "detail": now.status.detail, "qr": now.qr, "svg": svg, "code": code})


@routes.post("/api/v1/channels/whatsapp/link")
async def pair(request: web.Request) -> web.StreamResponse:
    """Ask for a pairing code for this phone number."""
    await _service(request).pair((await body(request, Pairing)).phone)
    return await link(request)


@routes.get("/api/v1/channels/whatsapp/groups")
async def groups(request: web.Request) -> web.Response:
    """The WhatsApp groups that the account is in."""
    names = await _service(request).groups()
    return answer({"groups": [{"id": key, "name": name} for key, name in names.items()]})


def _service(request: web.Request) -> "WhatsApp":
    owner_only(request)
    try:
        return cast("WhatsApp", use(request, Services)["whatsapp"].service)
    except KeyError:
        raise NotFound('WhatsApp is off. Add "whatsapp": {} to "channels" in symbiote.json, and restart.') from None
