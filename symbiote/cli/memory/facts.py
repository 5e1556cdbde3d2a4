"""`symbiote memory facts`."""

import json
from collections.abc import Callable, Coroutine
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from symbiote.cli.client import Client
from symbiote.cli.memory.reach import reach
from symbiote.cli.memory.remote import PATIENCE, Remote
from symbiote.cli.options import json_option
from symbiote.cli.terminal import argument, show
from symbiote.config.home import Home

if TYPE_CHECKING:
    from symbiote.core.facts import Facts
    from symbiote.memory.fact_listing import ShownFact

PATH = "memory/facts"


@click.command()
@click.option("--correct", nargs=2, metavar="ID TEXT", help="Put your own wording in this fact's place.")
@click.option("--remove", metavar="ID", help="Remove this fact. The message that it came from stays.")
@json_option
def facts(correct: tuple[str, str] | None, remove: str | None, as_json: bool) -> None:
    """Show the lasting facts about you, and where each came from. A star marks those in the profile."""
    from symbiote.core.people import OWNER

    if correct:
        fact_id, text = map(argument, correct)
        _run(
            lambda client: client.put(f"{PATH}/{fact_id}", {"text": text}),
            lambda store: store.correct(fact_id, OWNER.audience, text),
        )
    if remove is not None:
        unwanted = argument(remove)
        _run(lambda client: client.delete(f"{PATH}/{unwanted}"), lambda store: store.remove(unwanted, OWNER.audience))
    if (correct or remove) and not as_json:
        show("Done.")
        return
    found = _run(lambda client: client.get(PATH)["facts"], _listing, writes=False)
    if as_json:
        show(json.dumps({"facts": found}, indent=2, ensure_ascii=False))
    else:
        show("\n".join(map(_row, found)) or "No lasting facts are known yet.")


async def _listing(store: "Facts") -> "list[ShownFact]":
    from symbiote.core.people import OWNER
    from symbiote.memory.fact_listing import listing  # loads asyncio, which a client can do without

    return await listing(store, OWNER.audience)


def _run(
    remote: Callable[[Client], Any], direct: "Callable[[Facts], Coroutine[Any, Any, Any]]", writes: bool = True
) -> Any:
    with reach(writes=writes) as way:
        return remote(Client(Home.default(), PATIENCE)) if isinstance(way, Remote) else way.facts(direct)


def _row(fact: "ShownFact") -> str:
    day = datetime.fromisoformat(fact["at"]).astimezone().date()
    where = f"{fact['origin']} {fact['conversation']}".strip()
    return f"{fact['id']}  {day} {'*' if fact['inProfile'] else ' '} {fact['text']}  ({where})"
