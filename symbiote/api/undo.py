"""Checkpoints, and taking back what a turn did to files."""

import secrets
from collections.abc import Container, Iterable
from typing import Literal

from aiohttp import web
from pydantic import StrictInt
from typing_extensions import TypedDict

from symbiote.agent.runtime.agent import Agent
from symbiote.api.parsing import Query
from symbiote.api.routing import Routes
from symbiote.api.wire import use
from symbiote.config.load import Config
from symbiote.config.section import Section
from symbiote.core.errors import NotFound
from symbiote.security.checkpoints import Checkpoints, wording
from symbiote.security.checkpoints.changes import Checkpoint
from symbiote.security.workspace import Workspace

routes = Routes()


class Which(Section):
    checkpoint: StrictInt | None = None
    session_id: str | None = None


class CheckpointsQuery(Query):
    session_id: str | None = None


class CheckpointView(TypedDict):
    id: int
    sessionId: str | None
    at: float
    files: int
    undone: bool


class CheckpointList(TypedDict):
    checkpoints: list[CheckpointView]


class FileChange(TypedDict):
    path: str
    change: Literal["added", "changed", "removed"]
    folder: bool
    diff: str
    note: str
    obstacle: str


class CheckpointChanges(CheckpointView):
    changes: list[FileChange]


class UndoneView(TypedDict):
    text: str
    checkpoint: int
    restored: list[str]
    removed: list[str]
    kept: list[str]
    failed: list[str]
    redo: int | None


@routes.get("/api/v1/checkpoints")
async def checkpoints(request: web.Request, query: CheckpointsQuery) -> CheckpointList:
    """The turns that changed files, newest first. One with no sessionId is an undo."""
    found = await use(request, Checkpoints).listing(query.session_id, _runs(request, query.session_id))
    return {"checkpoints": [_shown(each) for each in found]}


@routes.get("/api/v1/checkpoints/{id}")
async def changes(request: web.Request) -> CheckpointChanges:
    """What a turn did to each file, with a `diff` for text. An `obstacle` says why undo would leave a file."""
    number, root, redact = request.match_info["id"], use(request, Workspace).root, use(request, Config).redact
    if not (number.isdecimal() and len(number) < 19):
        raise NotFound("A checkpoint is named by its number.")
    checkpoint, files = await use(request, Checkpoints).review(int(number))
    listed: list[FileChange] = [
        {
            "path": wording.shown(each.path, root),
            "change": each.change,
            "folder": each.folder,
            "diff": redact(each.diff),
            "note": each.note,
            "obstacle": each.obstacle,
        }
        for each in files
    ]
    return {**_shown(checkpoint), "changes": listed}


@routes.post("/api/v1/undo")
async def undo(request: web.Request, body: Which) -> UndoneView:
    """Take back a checkpoint: by default the last turn that changed files, in that session or in any."""
    root = use(request, Workspace).root
    runs = _runs(request, body.session_id)
    result = await use(request, Checkpoints).undo(secrets.token_hex(8), body.checkpoint, body.session_id, runs)

    def names(paths: Iterable[str]) -> list[str]:
        return [wording.shown(path, root) for path in paths]

    return {
        "text": wording.report(result, root, named=True),
        "checkpoint": result.checkpoint,
        "restored": names(result.restored),
        "removed": names(result.removed),
        "kept": names(result.kept),
        "failed": names(result.failed),
        "redo": result.redo,
    }


def _runs(request: web.Request, session_id: str | None) -> Container[str]:
    """Among these ids are those of the runs that have reported to the chat."""
    return use(request, Agent).session(session_id).state.outcomes if session_id else ()


def _shown(it: Checkpoint) -> CheckpointView:
    return {"id": it.id, "sessionId": it.session_id or None, "at": it.at, "files": it.files, "undone": it.undone}
