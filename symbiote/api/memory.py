"""Searching, exporting and forgetting memories."""

import asyncio
import time
from collections.abc import Sequence
from itertools import islice
from typing import Annotated, cast

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from symbiote.agent.runtime.agent import Agent
from symbiote.api.parsing import Query
from symbiote.api.routing import Routes
from symbiote.api.wire import caller, owner_only, use
from symbiote.config.load import Config
from symbiote.config.section import Section
from symbiote.core.erasure import ForgetAnswer, Forgetting, Item, Words
from symbiote.core.errors import Invalid, NotFound
from symbiote.core.facts import Fact, Facts
from symbiote.core.memory import GROUPS, Mode, Record, Source, record_id
from symbiote.core.people import Person
from symbiote.core.text import shorten
from symbiote.memory.imports.jsonl import exported, line_of
from symbiote.memory.store import MemoryStore
from symbiote.storage.system import Rating, System

routes = Routes()

MOST_RESULTS = 1000
RECORD = r"/api/v1/memory/{id:[\s\S]+}"


class Feedback(Section):
    helpful: bool


class Note(Section):
    text: str = Field(pattern=r"\S", max_length=8000)
    speaker: str = Field(default="", max_length=100)
    untrusted: bool = Field(default=False, description="An outsider may have written it. A guest's note always is.")


class Ids(Section):
    ids: list[str]


class Forget(Section):
    ids: list[str] | None = Field(default=None, description="Records, or items that an earlier answer listed.")
    all: str | None = Field(default=None, max_length=1000, description="Or: forget everything that holds these words.")


class Search(Query):
    q: str = Field(description="The words to search for.")
    k: int = Field(default=10, ge=1, le=MOST_RESULTS)
    mode: Mode | None = None
    source: Source | None = None
    groups: bool = False


class ExportQuery(Query):
    all: bool = False


class MemoryRecord(TypedDict):
    id: str
    conversation: str
    speaker: str
    at: str
    text: str
    source: Source
    audience: str
    byAgent: bool
    byOwner: bool
    untrusted: bool


class Result(MemoryRecord):
    score: float


class Results(TypedDict):
    results: list[Result]


class Records(TypedDict):
    records: list[MemoryRecord]


class Remembered(TypedDict):
    id: str
    added: bool


class Rated(TypedDict):
    id: str
    helpful: bool


class Problems(TypedDict):
    problems: list[str]


def shown(record: Record) -> MemoryRecord:
    return cast(MemoryRecord, exported(record))


@routes.get("/api/v1/memory/search", who="token")
async def search(request: web.Request, query: Search) -> Results:
    """The caller's memories, best first. With `groups=true`, the owner also searches every group's."""
    audiences = [caller(request).audience]
    if query.groups:
        owner_only(request)
        audiences.append(GROUPS)
    hits = await use(request, MemoryStore).search(query.q, audiences, query.k, query.mode, query.source)
    return {"results": [{**shown(hit.record), "score": hit.score} for hit in hits]}


@routes.post("/api/v1/memory", who="token")
async def remember(request: web.Request, body: Note) -> Remembered:
    """Keep a note in the caller's memory. Sending the same one again adds nothing."""
    person, store = caller(request), use(request, MemoryStore)
    use(request, Agent).pace(person)
    redact, untrusted = use(request, Config).redact, body.untrusted or not person.is_owner
    text = redact(body.text.strip())
    note_id = record_id(person.audience, f"{untrusted} {text}")
    record = Record(
        id=note_id,
        conversation=f"note:{note_id}",  # Its own, or unrelated notes would rank as neighbours.
        text=text,
        audience=person.audience,
        source="archival",
        at=time.time(),
        speaker=redact(body.speaker),
        untrusted=untrusted,
    )
    added = await store.add([record])
    await store.commit()
    return {"id": record.id, "added": bool(added)}


@routes.get("/api/v1/memory/stats", who="token")
async def stats(request: web.Request) -> dict[str, int]:
    """Counts: for the owner of all records, for a guest of their own."""
    person = caller(request)
    return await use(request, MemoryStore).stats(None if person.is_owner else [person.audience])


@routes.get("/api/v1/memory/check")
async def check(request: web.Request) -> Problems:
    """What is wrong with the store, if anything."""
    return {"problems": await use(request, MemoryStore).check()}


@routes.get("/api/v1/memory/export", who="token")
async def export(request: web.Request, query: ExportQuery) -> Annotated[web.StreamResponse, "application/x-ndjson"]:
    """The caller's records as JSONL. With `all=true`, the owner gets everybody's."""
    everybody = query.all and owner_only(request)
    records = use(request, MemoryStore).records(None if everybody else caller(request).audience)
    response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson; charset=utf-8"})
    await response.prepare(request)
    while chunk := await asyncio.to_thread(lambda: b"".join(map(line_of, islice(records, 1000)))):
        await response.write(chunk)
    return response


@routes.post("/api/v1/memory/lookup")
async def lookup(request: web.Request, body: Ids) -> Records:
    """The records with these ids, of any audience."""
    records = await use(request, MemoryStore).get(body.ids)
    return {"records": [shown(record) for record in records]}


@routes.post("/api/v1/memory/forget", who="token")
async def forget_many(request: web.Request, body: Forget) -> ForgetAnswer:
    """Forget several records in one rewrite: all of them, or none if an id is unknown."""
    if (body.ids is None) == (body.all is None):
        raise Invalid("Give either ids, or the words in all.")
    if body.ids is not None:
        return await _forget(request, body.ids)
    return (await use(request, Forgetting).forget_all(Words(body.all or ""), caller(request).audience)).answer()


@routes.delete(RECORD, who="token")
async def forget(request: web.Request) -> ForgetAnswer:
    """Forget a record and the message that it came from. `alike` lists what shares its words and stays."""
    return await _forget(request, [request.match_info["id"]])


@routes.post(RECORD + "/feedback", who="token")
async def feedback(request: web.Request, body: Feedback) -> Rated:
    """Raise or lower a record in later rankings. For a fact, that is the message that it came from."""
    wanted, helpful = request.match_info["id"], body.helpful
    store, facts = use(request, MemoryStore), await use(request, Facts).get([wanted])
    records = await store.get(facts[0].sources if facts else [wanted])
    _check_reach(caller(request), [wanted], facts or records)
    for record in records:
        await store.feedback(record.id, helpful)
    use(request, System).put(Rating(wanted, helpful))
    await use(request, System).sync()
    return {"id": wanted, "helpful": helpful}


async def _forget(request: web.Request, ids: list[str]) -> ForgetAnswer:
    person, forgetting = caller(request), use(request, Forgetting)
    items = await forgetting.lookup(ids)
    _check_reach(person, ids, items)
    return (await forgetting.forget(items, person.audience)).answer()


def _check_reach(person: Person, ids: list[str], found: Sequence[Record | Item | Fact]) -> None:
    if missing := set(ids) - {each.id for each in found if person.may_read(each.audience)}:
        raise NotFound(f"There is no memory {shorten(min(missing), 80)}.")
