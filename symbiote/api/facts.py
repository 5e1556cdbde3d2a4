"""Reading, adding, correcting and removing the lasting facts of the caller's own audience."""

from aiohttp import web
from pydantic import Field
from typing_extensions import TypedDict

from symbiote.agent.runtime.agent import Agent
from symbiote.api.routing import Routes
from symbiote.api.wire import caller, use
from symbiote.config.section import Section
from symbiote.core.facts import LONGEST_FACT, Facts
from symbiote.memory.fact_listing import ShownFact, listing

routes = Routes(who="token")

FACTS = "/api/v1/memory/facts"


class Wording(Section):
    text: str = Field(pattern=r"\S", max_length=LONGEST_FACT)


class FactList(TypedDict):
    facts: list[ShownFact]


class SavedFact(TypedDict):
    id: str
    text: str


class RemovedFact(TypedDict):
    removed: str


@routes.get(FACTS)
async def list_facts(request: web.Request) -> FactList:
    """The current facts about the caller, the newest first, each with where it came from."""
    return {"facts": await listing(use(request, Facts), caller(request).audience)}


@routes.post(FACTS)
async def add_fact(request: web.Request, body: Wording) -> SavedFact:
    """Add a fact about yourself. The same words twice add one."""
    person = caller(request)
    use(request, Agent).pace(person)
    fact = await use(request, Facts).add(body.text, person.audience, ())
    return {"id": fact.id, "text": fact.text}


@routes.put(FACTS + "/{id}")
async def correct_fact(request: web.Request, body: Wording) -> SavedFact:
    """Put your own wording in a fact's place. It gets a new id."""
    person = caller(request)
    use(request, Agent).pace(person)
    fact = await use(request, Facts).correct(request.match_info["id"], person.audience, body.text)
    return {"id": fact.id, "text": fact.text}


@routes.delete(FACTS + "/{id}")
async def remove_fact(request: web.Request) -> RemovedFact:
    """Remove a fact for good. The message that it came from stays."""
    await use(request, Facts).remove(request.match_info["id"], caller(request).audience)
    return {"removed": request.match_info["id"]}
