"""Calls that wait for the owner, and permits."""

from aiohttp import web
from pydantic import StrictBool
from typing_extensions import TypedDict

from symbiote.agent.runtime.approvals import Approval, Approvals, Scope
from symbiote.api.routing import Routes
from symbiote.api.wire import OK, Ok, use
from symbiote.config.section import Section
from symbiote.storage.system import Permit, System

routes = Routes()


class Decision(Section):
    approve: StrictBool
    scope: Scope = "once"


class Pending(TypedDict):
    approvals: list[Approval]


class Decided(TypedDict):
    text: str


class PermitView(TypedDict):
    id: str
    what: str
    sessionId: str | None
    task: str | None


class Permits(TypedDict):
    permits: list[PermitView]


@routes.get("/api/v1/approvals")
async def pending(request: web.Request) -> Pending:
    """The calls that wait for approval."""
    approvals = use(request, Approvals)
    await approvals.agent.recovered.wait()
    return {"approvals": approvals.pending()}


@routes.post("/api/v1/approvals/{id}")
async def decide(request: web.Request, body: Decision) -> Decided:
    """Approve or deny a call. A scope of chat, task or always also allows similar calls."""
    return {"text": await use(request, Approvals).decide(request.match_info["id"], body.approve, body.scope)}


@routes.get("/api/v1/permits")
async def permits(request: web.Request) -> Permits:
    """The permits, which let similar calls run without asking. One with no sessionId applies in every chat."""
    rows = use(request, System).rows(Permit).values()
    task_of = use(request, Approvals).task_of
    return {
        "permits": [
            {"id": row.key, "what": row.what, "sessionId": row.session_id or None, "task": task_of(row)} for row in rows
        ]
    }


@routes.delete("/api/v1/permits/{id}")
async def undo(request: web.Request) -> Ok:
    """Take a permit back."""
    await use(request, Approvals).undo(request.match_info["id"])
    return OK
