"""Tokens, and the people who hold them."""

from aiohttp import web
from pydantic import Field

from symbiote.api.wire import answer, body, owner_only, use
from symbiote.config.section import Section
from symbiote.core.people import Role
from symbiote.security.people import People

routes = web.RouteTableDef()


class NewToken(Section):
    user: str = Field(pattern=r"^\w[\w .@+-]{0,63}$")
    role: Role = "guest"


@routes.post("/api/v1/tokens")
async def issue(request: web.Request) -> web.Response:
    """Make a token. It is shown this once."""
    owner_only(request)
    sent = await body(request, NewToken)
    return answer({"token": await use(request, People).issue(sent.user, sent.role)})
