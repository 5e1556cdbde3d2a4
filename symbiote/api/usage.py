"""What was spent."""

from aiohttp import web

from symbiote.api.wire import answer, owner_only, use, whole_number
from symbiote.usage.ledger import Ledger
from symbiote.usage.report import DEFAULT_DAYS, MOST_DAYS

routes = web.RouteTableDef()


@routes.get("/api/v1/usage")
async def usage(request: web.Request) -> web.Response:
    """Tokens and dollars of today and of the last `days` days, by day, model, session and cause."""
    owner_only(request)
    days = whole_number(request.query.get("days", str(DEFAULT_DAYS)), "days", 1, MOST_DAYS)
    return answer(await use(request, Ledger).report(days))
