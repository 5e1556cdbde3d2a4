"""Webhooks: the owner's routes for them, and the secret addresses that senders post to."""

from typing import Annotated

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from symbiote.api.guard import TooOften
from symbiote.api.hook_post import read_post
from symbiote.api.routing import Routes
from symbiote.api.wire import OK, Error, Json, Ok, use
from symbiote.config.load import Config
from symbiote.config.section import Section
from symbiote.core.errors import Busy
from symbiote.schedule.hooks import Hooks, HookView

routes = Routes()
ADDRESS = "/hooks/{secret:.*}"
DELIVERY_HEADERS = ("Idempotency-Key", "X-GitHub-Delivery")


class HookBody(Section):
    name: str = Field(default="", max_length=100)
    prompt: str = Field(description="What the agent is to do with each post.")


class NewHook(TypedDict):
    id: str
    url: str


class HookList(TypedDict):
    hooks: list[HookView]


@routes.get("/api/v1/hooks")
async def hooks(request: web.Request) -> HookList:
    """List the webhooks, each with its last run and its permits."""
    return {"hooks": use(request, Hooks).all()}


@routes.post("/api/v1/hooks")
async def create(request: web.Request, body: HookBody) -> NewHook:
    """Make a webhook. Its URL is shown this once."""
    base = use(request, Config).settings.public_url or f"{request.scheme}://{request.host}"
    hook_id, secret = await use(request, Hooks).create(body.name, body.prompt)
    return {"id": hook_id, "url": f"{base.rstrip('/')}/hooks/{secret}"}


@routes.get("/api/v1/hooks/{id}")
async def hook(request: web.Request) -> HookView:
    """One webhook, with its recent runs and its permits."""
    return use(request, Hooks).get(request.match_info["id"])


@routes.delete("/api/v1/hooks/{id}")
async def revoke(request: web.Request) -> Ok:
    """Revoke a webhook, with its permits and the record of its runs."""
    await use(request, Hooks).revoke(request.match_info["id"])
    return OK


@routes.post(ADDRESS, who="anyone", raw_body=True)
async def receive(request: web.Request) -> Annotated[Json[Ok], 202] | Annotated[Json[Error], 429]:
    """Start a webhook's run, with the body as untrusted text. The post is on disk before the answer."""
    hooks = use(request, Hooks)
    hook_id = hooks.identify(_secret(request))
    post = await read_post(request, use(request, Config).redact)
    delivery_id = next((request.headers[name] for name in DELIVERY_HEADERS if request.headers.get(name)), "")
    if not hooks.within_rate(hook_id, delivery_id):
        raise TooOften("posts to this webhook", hooks.rate)
    try:
        await hooks.deliver(hook_id, post, delivery_id)
    except Busy as error:
        refusal = Json(Error(error=str(error)), 429)
        refusal.headers["Retry-After"] = "60"
        return refusal
    return Json(OK, 202)


@routes.get(ADDRESS, who="anyone")
async def look(request: web.Request) -> Annotated[Json[Error], 405]:
    """Starts nothing, so that a link preview is harmless."""
    use(request, Hooks).identify(_secret(request))
    response = Json(Error(error="This is a webhook. Send it a POST."), 405)
    response.headers["Allow"] = "POST"
    return response


def _secret(request: web.Request) -> str:
    return request.match_info["secret"].removesuffix("/")
