"""The chat services, and linking one to an account as one of its devices."""

import asyncio
from typing import NotRequired

from aiohttp import web
from typing_extensions import TypedDict

from symbiote.api.routing import Routes
from symbiote.api.wire import use
from symbiote.channels.qr import as_svg
from symbiote.channels.supervisor import Services
from symbiote.channels.table import channel_types
from symbiote.config.section import Section
from symbiote.core.channels import Linkable
from symbiote.core.errors import NotFound
from symbiote.core.text import shorten

routes = Routes()


class Pairing(Section):
    phone: str


class Link(TypedDict):
    state: str
    detail: str
    qr: str
    svg: str
    code: str


class Group(TypedDict):
    id: str
    name: str


class Groups(TypedDict):
    groups: list[Group]


class LinkSteps(TypedDict):
    steps: str
    codeSteps: str
    warning: str


class ChannelView(TypedDict):
    name: str
    title: str
    linking: NotRequired[LinkSteps]


class Channels(TypedDict):
    channels: list[ChannelView]


@routes.get("/api/v1/channels")
async def channels(request: web.Request) -> Channels:
    """The chat services that run, and then the other built-in ones."""
    running = list(use(request, Services))
    declared = await asyncio.to_thread(channel_types, running)
    listed = []
    for name in dict.fromkeys([*running, *declared]):
        kind = declared.get(name)
        view = ChannelView(name=name, title=kind.title if kind else name)
        if kind and (how := kind.linking):
            view["linking"] = {"steps": how.steps, "codeSteps": how.code_steps, "warning": how.warning}
        listed.append(view)
    return {"channels": listed}


@routes.get("/api/v1/channels/{name}/link")
async def link(request: web.Request) -> Link:
    """The state of a channel's link to its account, with the QR or pairing code that waits."""
    now = _service(request).link_state()
    svg = await asyncio.to_thread(as_svg, now.qr) if now.qr else ""
    return {"state": now.status.state, "detail": now.status.detail, "qr": now.qr, "svg": svg, "code": now.code}


@routes.post("/api/v1/channels/{name}/link")
async def pair(request: web.Request, body: Pairing) -> Link:
    """Ask for a pairing code for this phone number."""
    await _service(request).pair(body.phone)
    return await link(request)


@routes.get("/api/v1/channels/{name}/groups")
async def groups(request: web.Request) -> Groups:
    """The groups that the linked account is in."""
    names = await _service(request).groups()
    return {"groups": [{"id": key, "name": name} for key, name in names.items()]}


def _service(request: web.Request) -> Linkable:
    name = shorten(request.match_info["name"], 40)
    if not (running := use(request, Services).get(name)):
        raise NotFound(f'The channel {name} is off. Add "{name}": {{}} to "channels" in symbiote.json.')
    if not isinstance(running.service, Linkable):
        raise NotFound(f"The channel {name} has no account to link.")
    return running.service
