"""Forgetting: the one rewrite. What must go is worked out and noted first, so a crash only delays it."""

import asyncio
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from itertools import chain

from symbiote.agent.erasure.alike import Alike
from symbiote.core.erasure import Erasure, Forgotten, Item, Words, reaches
from symbiote.core.errors import Invalid
from symbiote.core.inbound import new_id
from symbiote.core.json_text import Sieve
from symbiote.storage.stores import Stores
from symbiote.storage.system import Forget, System

MOST_LISTED = 20
PASSES = 3
"""Turns go on meanwhile, so each pass is followed by a look for what they have added."""


@dataclass
class Forgetter:
    stores: Stores
    system: System
    _lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def lookup(self, ids: Collection[str]) -> list[Item]:
        wanted = set(ids)
        return list({item.id: item for store in self.stores for item in await store.lookup(wanted)}.values())

    async def find(self, audience: str, wanted: Callable[[Item], bool], sieve: Sieve) -> list[Item]:
        """Read every store, off the event loop. The sieve must pass all that is wanted."""
        items = chain(*(store.sifted(sieve) for store in self.stores))
        return await asyncio.to_thread(list, (it for it in items if reaches(audience, it.audience) and wanted(it)))

    async def forget(
        self, items: Collection[Item], audience: str, words: Words | None = None, also: Collection[str] = ()
    ) -> Forgotten:
        """`words` are those that the items were asked for by. The ids in `also` go too, uncounted."""
        texts = [item.text for item in items]
        erasure = Erasure(ids=set(also), audience=audience, words=words or Words(), texts=texts)
        alike = Alike(texts, erasure.words)
        _select(erasure, items)
        if not items:
            erasure.words = Words()
        went = await self._erase(erasure)
        found = await self.find(audience, alike.matches, alike.may_be_in)
        left = await asyncio.to_thread(lambda: alike.ranked(distinct(found)))
        asked = {name for item in items for name in (item.id, item.same_as)}
        kinds = Counter(item.kind for item in went if item.id not in asked)
        return Forgotten(len(items), dict(kinds), left[:MOST_LISTED], len(left[MOST_LISTED:]))

    async def forget_all(self, words: Words, audience: str, also: Collection[str] = ()) -> Forgotten:
        if not words:
            raise Invalid("Say which words to forget.")
        went = await self._erase(Erasure(ids=set(also), audience=audience, words=words, everywhere=True))
        others = await asyncio.to_thread(lambda: Counter(item.kind for item in went if not words.are_in(item.text)))
        return Forgotten(len(went) - others.total(), dict(others))

    async def erase(self, erasure: Erasure) -> None:
        await self._erase(erasure)

    async def resume(self) -> None:
        if not self._lock.locked():
            async with self._lock:
                await self._finish_earlier()

    async def _finish_earlier(self) -> None:
        for job in list(self.system.rows(Forget).values()):
            erasure = Erasure(
                ids=set(job.ids),
                audience=job.audience,
                words=Words(job.words),
                everywhere=job.everywhere,
                trimmed=set(job.trimmed),
                texts=[item.text for item in await self.lookup(job.ids) if item.kind in ("message", "note")],
                deleted_chat=job.deleted_chat,
            )
            await self._carry_out(job.key, erasure)

    async def _erase(self, erasure: Erasure) -> list[Item]:
        async def in_turn() -> list[Item]:
            async with self._lock:
                await self._finish_earlier()
                return await self._carry_out(new_id(), erasure)

        return await asyncio.shield(in_turn())  # A caller who hangs up must not leave it half done.

    async def _carry_out(self, key: str, erasure: Erasure) -> list[Item]:
        """Returns what went."""
        await self._trace(erasure)
        went = await asyncio.to_thread(distinct, await self.lookup(erasure.ids | erasure.trimmed))
        for _ in range(PASSES):
            self.system.put(_job(key, erasure))
            await self.system.sync()
            for store in self.stores:
                await store.erase(erasure)
            if not await self._trace(erasure):
                break
        self.system.remove(Forget, key)
        await self.system.purge()
        return went

    async def _trace(self, erasure: Erasure) -> bool:
        """Add all that came from what is in the erasure, and say whether there was any."""
        before = _size(erasure)
        if erasure.everywhere:
            words = erasure.words
            items = await self.find(erasure.audience, lambda item: words.are_in(item.text), words.may_be_in)
            await asyncio.to_thread(_select, erasure, items)
            erasure.texts = [*erasure.texts, *(item.text for item in items if item.kind == "message")]
        asked_at = [-1] * len(self.stores)
        while any(size != _size(erasure) for size in asked_at):
            for place, store in enumerate(self.stores):
                if asked_at[place] != _size(erasure):
                    erasure.ids |= await store.derived(erasure)
                    asked_at[place] = _size(erasure)
        return _size(erasure) > before


def distinct(items: Collection[Item]) -> list[Item]:
    """As a person would count them: a message and its memory record are one."""
    listed = {item.id: item for item in items if item.listed}
    return [item for item in listed.values() if item.same_as not in listed]


def _select(erasure: Erasure, items: Iterable[Item]) -> None:
    for item in items:
        holding = {erasure.words.are_in(line) for line in item.text.split("\n") if line.strip()} if item.by_line else ()
        (erasure.trimmed if len(holding) > 1 else erasure.ids).add(item.id)


def _size(erasure: Erasure) -> int:
    return len(erasure.ids) + len(erasure.trimmed)


def _job(key: str, erasure: Erasure) -> Forget:
    return Forget(
        key,
        ids=tuple(erasure.ids),
        trimmed=tuple(erasure.trimmed),
        audience=erasure.audience,
        words=erasure.words.phrase,
        everywhere=erasure.everywhere,
        deleted_chat=erasure.deleted_chat,
    )
