"""Files into a chat and out of it. Nothing that is served from here can run."""

import asyncio
from pathlib import PurePath
from typing import Annotated
from urllib.parse import quote

from aiohttp import web

from symbiote.api.parsing import Query
from symbiote.api.routing import Routes
from symbiote.api.sessions import visible_journal
from symbiote.api.wire import use
from symbiote.core import events as ev
from symbiote.core.channels import LARGEST_FILE
from symbiote.core.errors import NotFound
from symbiote.core.messages import Image
from symbiote.security.workspace import Workspace
from symbiote.storage.pictures import Pictures

routes = Routes()
INERT = {"Content-Security-Policy": "sandbox; default-src 'none'"}
PLAYED = {
    ".ogg": "audio/ogg",
    ".opus": "audio/ogg",
    ".mp3": "audio/mpeg",
    ".m4a": "audio/mp4",
    ".wav": "audio/wav",
    ".flac": "audio/flac",
    ".png": "image/png",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
    ".webp": "image/webp",
}


class FileQuery(Query):
    path: str = ""


@routes.get("/api/v1/files")
async def file(request: web.Request, query: FileQuery) -> Annotated[web.Response, "*/*"]:
    """The workspace file at `path`. Audio and plain pictures are shown; all else is a download."""
    path = query.path
    data = await asyncio.to_thread(use(request, Workspace).read_bytes, path, 4 * LARGEST_FILE)
    kind, name = PLAYED.get(PurePath(path).suffix.lower()), quote(PurePath(path).name, safe="")
    headers = INERT | {"Content-Disposition": f"{'inline' if kind else 'attachment'}; filename*=UTF-8''{name}"}
    return web.Response(body=data, content_type=kind or "application/octet-stream", headers=headers)


@routes.get("/api/v1/sessions/{id}/pictures/{blob}", who="token")
async def picture(request: web.Request) -> Annotated[web.Response, "image/png", "image/jpeg"]:
    """A picture that was sent in this session, or that one of its tools returned."""
    journal, blob = visible_journal(request), request.match_info["blob"]
    found = await asyncio.to_thread(lambda: any(blob in ev.blobs_in(each) for each in journal.backwards()))
    data = await asyncio.to_thread(use(request, Pictures).read_image, Image(blob, "")) if found else None
    if not data:
        raise NotFound("This session has no such picture.")
    return web.Response(body=data, content_type="image/png" if data[1:4] == b"PNG" else "image/jpeg", headers=INERT)
