"""The facts, as the rest of Symbiote uses them."""

import time
from collections.abc import Collection, Container, Sequence
from dataclasses import replace

from symbiote.core.errors import Invalid, NotFound
from symbiote.core.facts import LONGEST_FACT, PROFILE_CHARACTERS, Fact
from symbiote.core.text import well_formed
from symbiote.memory.facts.finding import ESSENTIAL, LIKING
from symbiote.memory.facts.index import FactIndex
from symbiote.memory.facts.meaning import Meaning
from symbiote.memory.facts.reading import kept, new_id
from symbiote.memory.facts.rows import Kept, Ranking, Reflected
from symbiote.memory.facts.table import FactTable
from symbiote.memory.facts.view import View

LEEWAY = 32
"""A chat that needs no vectors still makes them in batches, so that the next chat does not wait for them all."""


class FactStore:
    def __init__(self, table: FactTable, meaning: Meaning, in_prompt: bool) -> None:
        self._kept, self._meaning, self.in_prompt = table, meaning, in_prompt

    async def relevant(
        self, query: str, audience: str, profile: Collection[str], known: Container[str], characters: int
    ) -> list[Fact]:
        view, profile = await self._view(audience), set(profile)
        if view.is_all_shown(known):
            await self._meaning.catch_up(view, LEEWAY)
            return []
        await self._meaning.catch_up(view)
        nearest = await self._meaning.nearest(view, query)
        return await self._kept.use(  # With the view of now, since some facts may have been forgotten meanwhile.
            lambda index: self._kept.view(index, audience).relevant(index, query, nearest, profile, known, characters)
        )

    async def profile(self, audience: str, characters: int = PROFILE_CHARACTERS) -> list[Fact]:
        # In a group, one member's standing order would bind the answers to all.
        if not self.in_prompt or audience.startswith("group:"):
            return []
        return (await self._view(audience)).profile(characters)

    async def get(self, ids: Sequence[str]) -> list[Fact]:
        return [row.fact for row in await self._kept.use(lambda index: index.get(ids))] if ids else []

    async def current(self, audience: str) -> list[Fact]:
        await self._kept.catch_up(whole=True)
        return await self._kept.use(
            lambda index: sorted((row.fact for row in index.newest(audience)), key=lambda fact: -fact.at), threaded=True
        )

    async def add(
        self, text: str, audience: str, sources: Sequence[str], conversation: str = "", replaces: str = ""
    ) -> Fact:
        older = await self._find([replaces] if replaces else [], audience)
        fact = Fact(
            id=new_id(audience, text := _checked(text), *sources),
            text=text,
            audience=audience,
            origin="remember",
            at=time.time(),
            sources=tuple(sources),
            conversation=conversation,
            untrusted=audience != "owner",
        )
        return (await self._kept.add(kept(fact, await self._with_repeats(older), ESSENTIAL))).fact

    async def correct(self, fact_id: str, audience: str, text: str) -> Fact:
        (old,) = await self._find([fact_id], audience)
        text = _checked(text)
        fact = replace(old.fact, id=new_id(fact_id, text), text=text, origin="correction", at=time.time())
        new = await self._kept.add(kept(fact, [old], LIKING))
        await self._remove(old, but=new.key)
        return new.fact

    async def remove(self, fact_id: str, audience: str) -> None:
        (row,) = await self._find([fact_id], audience)
        await self._remove(row)

    async def merge(self, ids: Sequence[str], audience: str, text: str) -> Fact:
        if not (rows := await self._find(ids, audience)):
            raise Invalid("Name the facts to merge.")
        fact = replace(
            max((row.fact for row in rows), key=lambda fact: fact.at),
            id=new_id(*ids, text := _checked(text)),
            text=text,
            origin="reflection",
            sources=tuple(dict.fromkeys(each for row in rows for each in (*row.fact.sources, row.key))),
            untrusted=any(row.fact.untrusted for row in rows),
        )
        merged = replace(kept(fact, await self._with_repeats(rows)), change=any(row.change for row in rows))
        if any(row.fact.secret for row in rows):
            merged.fact = replace(merged.fact, secret=True)
        return (await self._kept.add(merged)).fact

    async def retire(self, ids: Sequence[str], audience: str) -> None:
        rows = await self._with_repeats(await self._find(ids, audience))
        await self._kept.change(*(replace(row, retired=True) for row in rows))

    async def rank(self, ids: Sequence[str], audience: str) -> None:
        def current(index: FactIndex) -> tuple[str, ...]:
            return tuple(row.key for row in index.get(ids) if row.fact.audience == audience and index.current(row.seq))

        await self._kept.change(Ranking(audience, await self._kept.use(current)))

    async def has_news(self, audience: str) -> bool:
        await self._kept.catch_up(whole=True)
        return await self._kept.use(lambda index: index.has_news(audience))

    async def reflected(self, audience: str) -> None:
        await self._kept.change(Reflected(audience))

    async def _view(self, audience: str) -> View:
        await self._kept.catch_up(whole=False)
        return await self._kept.use(lambda index: self._kept.view(index, audience))

    async def _find(self, ids: Sequence[str], audience: str) -> list[Kept]:
        await self._kept.catch_up(whole=False)
        rows = {row.key: row for row in await self._kept.use(lambda index: index.get(ids))}
        for each in ids:
            if each not in rows or rows[each].fact.audience != audience:
                raise NotFound(f"There is no fact with the id {each}.")
        return [rows[each] for each in ids]

    async def _with_repeats(self, rows: list[Kept]) -> list[Kept]:
        return await self._kept.use(lambda index: index.with_repeats(rows), threaded=True) if rows else []

    async def _remove(self, row: Kept, but: str = "") -> None:
        ids = {name for each in await self._with_repeats([row]) for name in (each.key, *each.replaces)} - {but}
        async with self._kept.lock:
            await self._kept.drop(lambda _: ids)


def _checked(text: str) -> str:
    text = " ".join(well_formed(text).split())
    if not 0 < len(text) <= LONGEST_FACT:
        raise Invalid(f"A fact is a sentence of 1 to {LONGEST_FACT} characters, and this has {len(text):,}.")
    return text
