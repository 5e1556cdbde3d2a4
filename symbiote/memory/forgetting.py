"""Memory's records, as forgetting sees them."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from symbiote.core.erasure import Erasure, Item
from symbiote.core.json_text import Sieve
from symbiote.core.memory import Record, record_id
from symbiote.memory.store import MemoryStore
from symbiote.storage.stores import Store


@dataclass
class Records(Store):
    memory: MemoryStore

    def items(self) -> Iterable[Item]:
        return map(_item, self.memory.records())

    def sifted(self, sieve: Sieve) -> Iterable[Item]:
        return map(_item, self.memory.records(sieve=sieve))

    async def lookup(self, ids: Collection[str]) -> list[Item]:
        return [_item(record) for record in await self.memory.get(ids)]

    async def derived(self, erasure: Erasure) -> set[str]:
        """The copies that compaction staged, and the chats that the records came from."""
        records = await self.memory.get(erasure.ids | erasure.trimmed)
        staged = await self.memory.get([record_id(each.id, "comb") for each in records if each.source == "chat"])
        # A note does not know its call, so its chat is named as a whole.
        parts = {f"{each.conversation}#{each.seq or ''}" for each in records if each.source != "import"}
        return {*parts, *(each.id for each in staged)}

    async def erase(self, erasure: Erasure) -> None:
        gone, rests = [each.id for each in await self.memory.get(erasure.ids)], []
        for record in await self.memory.get(erasure.trimmed - erasure.ids):
            text = "\n".join(line for line in record.text.split("\n") if not erasure.words.are_in(line))
            if text != record.text:
                rests.append(replace(record, text=text))
        if gone or rests:
            await self.memory.remove([*gone, *(each.id for each in rests)], rests)
            await self.memory.commit()


def _item(record: Record) -> Item:
    is_note = record.source in ("comb", "archival") or (record.source == "import" and not record.speaker)
    return Item(
        id=record.id,
        kind="note" if is_note else "reply" if record.by_agent else "message",
        text=record.text,
        audience=record.audience,
        untrusted=record.untrusted,
        by_line=is_note,
    )
