"""Importing files into memory, and taking an import back."""

import asyncio
import tempfile
from dataclasses import asdict, dataclass
from functools import partial
from typing import Any, BinaryIO, cast

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from symbiote.api.parsing import Query
from symbiote.api.routing import Routes
from symbiote.api.wire import Events, EventStream, caller, use
from symbiote.config.load import Config
from symbiote.core.erasure import Forgetting
from symbiote.core.errors import Invalid, StorageError, SymbioteError, TooLarge
from symbiote.core.memory import DateOrder
from symbiote.core.streams import bounded
from symbiote.memory.imports import LARGEST_FILE, ImportReport, import_file
from symbiote.memory.imports.formats import TOO_LARGE
from symbiote.memory.imports.history import ImportHistory, PastImport, new_import_id
from symbiote.memory.store import MemoryStore
from symbiote.storage.interface import Storage

routes = Routes()

_running: dict[asyncio.Task[Any], str] = {}
"""The import that each job belongs to."""


class ImportQuery(Query):
    name: str = Field(min_length=1, description="The file's name, whose ending tells its format.")
    date_order: DateOrder | None = None
    stream: bool = False
    id: str | None = Field(
        default=None, pattern=r"^[A-Za-z0-9-]{1,64}$", description="Files sent with the same id are one import."
    )


@dataclass
class Imported(ImportReport):
    id: str = ""


class PastImports(TypedDict):
    imports: list[PastImport]


class Undone(TypedDict):
    removed: int


@routes.post("/api/v1/memory/import", raw_body=True)
async def import_(request: web.Request, query: ImportQuery) -> Imported | Events:
    """The body is the file called `name`. With `stream=true`, `progress` events come before `done` or `error`."""
    config, import_id, shares = use(request, Config), query.id or new_import_id(), [0.0]
    scratch = use(request, Storage).local.derived()
    scratch.mkdir(exist_ok=True)
    with cast(BinaryIO, tempfile.TemporaryFile(dir=scratch)) as file:
        await _receive(request, file, TooLarge(f"{query.name}: {TOO_LARGE}"))
        work = import_file(
            use(request, MemoryStore),
            query.name,
            file,
            audience=caller(request).audience,
            zone=config.settings.zone,
            date_order=query.date_order,
            progress=shares.append,
            before_adding=partial(_history(request).note, import_id),
        )
        job = asyncio.create_task(work)
        _running[job] = import_id
        job.add_done_callback(_running.pop)
        try:
            if not query.stream:
                await asyncio.wait([job])
                return _outcome(job, import_id)
            stream = EventStream()
            async with stream.open(request):
                while not (await asyncio.wait([job], timeout=0.2))[0]:
                    await stream.send("progress", {"share": shares[-1], "id": import_id})
                try:
                    await stream.send("done", _outcome(job, import_id))
                except SymbioteError as error:
                    await stream.send("error", {"error": config.redact(str(error))})
            return stream.response
        finally:
            job.cancel()
            await asyncio.wait([job])


@routes.get("/api/v1/memory/imports")
async def past(request: web.Request) -> PastImports:
    """The imports that can be undone, the newest first."""
    return {"imports": await _history(request).past()}


@routes.delete("/api/v1/memory/imports/{id}")
async def undo(request: web.Request) -> Undone:
    """Stop an import if it still runs, and forget all that it added."""
    import_id = request.match_info["id"]
    if jobs := [job for job, belongs_to in _running.items() if belongs_to == import_id]:
        for job in jobs:
            job.cancel()
        await asyncio.wait(jobs)
    return {"removed": await _history(request).undo(import_id, use(request, Forgetting))}


def _history(request: web.Request) -> ImportHistory:
    return ImportHistory(use(request, Storage))


def _outcome(job: asyncio.Task[ImportReport], import_id: str) -> Imported:
    if job.cancelled():
        raise Invalid("The import was cancelled.")
    return Imported(**asdict(job.result()), id=import_id)


async def _receive(request: web.Request, file: BinaryIO, too_large: TooLarge) -> None:
    """Copy the body into the file, unless it is too large."""
    if (request.content_length or 0) > LARGEST_FILE:
        raise too_large
    async for chunk in bounded(request.content.iter_any(), LARGEST_FILE, too_large):
        try:
            await asyncio.to_thread(file.write, chunk)
        except OSError as error:
            raise StorageError(f"The upload cannot be stored: {error.strerror}.") from None
