"""The caller's unread notices, and the devices that they are pushed to."""

import asyncio

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from symbiote.api.events import PING_SECONDS
from symbiote.api.guard import Guard
from symbiote.api.push import Push, Subscription, key_of
from symbiote.api.routing import Routes
from symbiote.api.unread import Notice, Notices, Unread
from symbiote.api.wire import OK, ONLY_AGENT, Events, EventStream, Ok, caller, use
from symbiote.config.section import Section

routes = Routes(who="agent token")


class Seen(Section):
    ids: tuple[str, ...] = Field(max_length=200)
    read: bool = Field(default=True, description="If false, they were only shown: they stay unread and are not pushed.")


class NewSubscription(Section):
    endpoint: str = Field(max_length=2000)
    p256dh: str = Field(max_length=200, alias="p256dh")
    auth: str = Field(max_length=100)


class NoticeList(TypedDict):
    notices: list[Notice]


class PushKey(TypedDict):
    key: str


@routes.get("/api/v1/notices")
async def notices(request: web.Request) -> NoticeList:
    """The caller's unread reminders, results of tasks and approvals, oldest first."""
    return {"notices": await use(request, Notices).worded(_unread(request))}


@routes.get("/api/v1/notices/events", long_lived=True)
async def events(request: web.Request) -> Events:
    """The same list as the event `notices`, now and whenever it changes."""
    stream, sent = EventStream(), None
    with use(request, Notices).watch() as changes:
        async with stream.open(request):
            while True:
                if (now := await notices(request)) != sent:
                    await stream.send("notices", sent := now)
                try:
                    if not await asyncio.wait_for(anext(changes, None), PING_SECONDS):
                        break
                except TimeoutError:
                    await stream.send("ping", {})
    return stream.response


@routes.post("/api/v1/notices/seen")
async def seen(request: web.Request, body: Seen) -> Ok:
    """Mark notices as read, on every device."""
    rows = [row for row in _unread(request) if row.key in body.ids]
    if body.read:
        use(request, Notices).remove(rows)
    else:
        use(request, Notices).mark_shown(rows)
    return OK


@routes.get("/api/v1/push")
async def push_key(request: web.Request) -> PushKey:
    """The public key that a browser subscribes with."""
    return {"key": (await use(request, Push).key()).for_browsers}


@routes.put("/api/v1/push")
async def subscribe(request: web.Request, body: NewSubscription) -> Ok:
    """Push the caller's notices to this device, until it signs out."""
    token_id, device = use(request, Guard).sign_in_of(request)
    audience, agent = caller(request).audience, request.get(ONLY_AGENT, "")
    new = Subscription(key_of(body.endpoint), body.endpoint, body.p256dh, body.auth, audience, agent, token_id, device)
    await use(request, Push).subscribe(new)
    return OK


@routes.delete("/api/v1/push")
async def unsubscribe(request: web.Request) -> Ok:
    """Stop pushing to this device."""
    _, device = use(request, Guard).sign_in_of(request)
    use(request, Push).unsubscribe(device)
    return OK


def _unread(request: web.Request) -> list[Unread]:
    return use(request, Notices).of(caller(request).audience, request.get(ONLY_AGENT, ""))
