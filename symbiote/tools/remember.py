"""The tool by which the agent keeps a lasting fact, or changes one."""

import asyncio
import time
from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from symbiote.core.erasure import Words
from symbiote.core.facts import LONGEST_FACT, Fact, Facts
from symbiote.core.memory import age
from symbiote.core.tools import Reach, ToolContext, ToolResult
from symbiote.tools.define import tool

MOST_CANDIDATES = 5


@tool(replay=True, effect="workspace", trusted=True, reach=Reach(steers="the facts about you"))
async def remember(
    ctx: ToolContext,
    fact: Annotated[str, Field(min_length=1, max_length=LONGEST_FACT)],
    replaces: Annotated[str | None, "the old fact's id or words"] = None,
) -> ToolResult:
    """Keep a lasting fact about the user, or a change to one."""
    facts, wanted = ctx.use(Facts), (replaces or "").strip()
    named = await asyncio.to_thread(_named, wanted, fact, await facts.current(ctx.audience)) if wanted else []
    old = named[0].id if len(named) == 1 else ""
    new = await facts.add(fact, ctx.audience, [ctx.source], ctx.session_id, old)
    if old or not wanted:
        return ToolResult("Remembered.")
    # A guess could take an allergy for an address, so the new fact stands beside the old until the model has chosen.
    near = named or await facts.relevant(wanted, ctx.audience, (), (), MOST_CANDIDATES * LONGEST_FACT)
    near = [each for each in near if each.id != new.id and not each.secret][:MOST_CANDIDATES]
    if not near:
        return ToolResult("Remembered. No older fact has that id or those words, so none was replaced.")
    lines = ["Remembered, but nothing was replaced. If one of these is outdated, call again with its id:"]
    lines += [f"[fact, {age(each.at, time.time())}, id {each.id}] {each.text}" for each in near]
    return ToolResult("\n".join(lines), untrusted=any(each.untrusted for each in near), private=True)


def _named(wanted: str, new_text: str, current: Sequence[Fact]) -> list[Fact]:
    """By its id, else by its whole text, else by some of its words."""
    words, others = Words(wanted), [each for each in current if each.text != new_text.strip()]
    holding = [each for each in others if words.are_in(each.text)]
    return (
        [each for each in others if each.id in wanted]
        or [each for each in holding if Words(each.text).are_in(wanted)]
        or holding
    )
