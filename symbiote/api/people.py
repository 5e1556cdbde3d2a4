"""Tokens, guests, and the strangers who asked."""

import asyncio
from contextlib import suppress
from datetime import UTC
from typing import NotRequired

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from symbiote.agent.runtime.agent import Agent
from symbiote.agent.turn.agent_registry import AgentRegistry
from symbiote.api.guard import Guard
from symbiote.api.routing import Routes
from symbiote.api.wire import OK, Ok, use
from symbiote.channels.table import account_ids
from symbiote.config.section import Section
from symbiote.core.errors import Invalid
from symbiote.core.people import Role
from symbiote.schedule.local import iso
from symbiote.security.people import NAME, People
from symbiote.storage.system import AccessRequest, Admitted

routes = Routes()


class NewToken(Section):
    user: str = Field(pattern=f"^{NAME}$")
    role: Role = "guest"
    expires_in: int | None = Field(default=None, ge=1, le=86400, description="Seconds. By default it never expires.")
    agent: str | None = Field(default=None, min_length=1, description="The one named agent that it reaches.")


class NewGuest(Section):
    channel: str = Field(pattern=r"^[a-z][a-z0-9_-]{0,31}$")
    id: str = Field(min_length=1, max_length=100)
    linked: str | None = Field(default=None, alias="as", pattern=f"^{NAME}$", description="The guest's one name.")


class IssuedToken(TypedDict):
    token: str


class TokenView(TypedDict):
    id: str
    user: str
    role: Role
    created: str
    expires: NotRequired[str]
    agent: NotRequired[str]
    guestId: NotRequired[str]


class Tokens(TypedDict):
    tokens: list[TokenView]


Account = TypedDict(
    "Account", {"key": str, "channel": str, "id": str, "name": str, "at": str, "as": NotRequired[str | None]}
)


class Accounts(TypedDict):
    guests: list[Account]
    requests: list[Account]


@routes.post("/api/v1/tokens")
async def issue(request: web.Request, body: NewToken) -> IssuedToken:
    """Make a token. It is shown this once."""
    agent = use(request, AgentRegistry).known(body.agent or "")
    return {"token": await use(request, People).issue(body.user, body.role, body.expires_in, agent)}


@routes.get("/api/v1/tokens")
async def tokens(request: web.Request) -> Tokens:
    """List the issued tokens, without their values."""
    listed = []
    for key, row in use(request, People).tokens().items():
        token = TokenView(id=key, user=row.person.name, role=row.person.role, created=iso(row.at, UTC))
        if row.expires:
            token["expires"] = iso(row.expires, UTC)
        if row.agent:
            token["agent"] = row.agent
        if not row.person.is_owner and row.person.id != row.person.name:
            token["guestId"] = row.person.id
        listed.append(token)
    return {"tokens": listed}


@routes.delete("/api/v1/tokens/{id}")
async def revoke(request: web.Request) -> Ok:
    """Revoke a token, and end the requests, streams and turns that rest on it."""
    await use(request, Guard).revoke(request.match_info["id"])
    await use(request, Agent).stop_unauthorized()
    return OK


@routes.get("/api/v1/people")
async def people(request: web.Request) -> Accounts:
    """List the admitted guests, and the strangers who wrote."""
    known = use(request, People)
    return {"guests": list(map(_account, known.admitted())), "requests": list(map(_account, known.requests()))}


@routes.post("/api/v1/people")
async def admit(request: web.Request, body: NewGuest) -> Account:
    """Admit an account as a guest. With `as`, link it to the other accounts and tokens of that name."""
    forms = await asyncio.to_thread(account_ids, body.channel, body.id)
    row = await use(request, People).admit(body.channel, forms, body.linked)
    await use(request, Agent).stop_unauthorized()  # The account may have had another name.
    return _account(row)


@routes.delete("/api/v1/people/{key:.+}")
async def remove(request: web.Request) -> Ok:
    """Remove a guest, or dismiss a request."""
    known, keys = use(request, People), [request.match_info["key"]]
    channel, _, typed = keys[0].partition(":")
    with suppress(Invalid):  # Then it is nobody's id, which removing reports.
        keys += [f"{channel}:{each}" for each in await asyncio.to_thread(account_ids, channel, typed)]
    await known.remove(known.known_key(keys))
    await use(request, Agent).stop_unauthorized()
    return OK


def _account(row: Admitted | AccessRequest) -> Account:
    channel, _, user_id = row.key.partition(":")
    account: Account = {"key": row.key, "channel": channel, "id": user_id, "name": row.who, "at": iso(row.at, UTC)}
    if isinstance(row, Admitted):
        account["as"] = row.linked or None
    return account
