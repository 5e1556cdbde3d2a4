"""The one list of all that holds people's words, and how each is forgotten from and deleted with a chat.

Whether a backup holds a store follows from where it is opened: all but `LocalFiles.derived` and `runtime` are held.
"""

import asyncio
from collections.abc import Collection, Iterable

from symbiote.core.erasure import Erasure, Item
from symbiote.core.json_text import Sieve
from symbiote.storage.interface import Storage


class Store:
    """Subclass it, and add it to `Stores`. Most need only `items` and `erase`."""

    def items(self) -> Iterable[Item]:
        """All that it holds. This is called on the event loop, and what it returns is read in a thread."""
        return ()

    def sifted(self, sieve: Sieve) -> Iterable[Item]:
        """Like `items`, but a large store may leave out what does not pass the sieve."""
        return self.items()

    async def erase(self, erasure: Erasure) -> None:
        """Remove the items in `erasure.ids` for good, leaving no copy. It may be called again with the same."""

    async def delete_chat(self, session_id: str) -> None:
        """Remove what belongs to that chat and should not outlive it."""

    async def lookup(self, ids: Collection[str]) -> list[Item]:
        """Override this and `derived` where reading every item is too slow."""
        return await asyncio.to_thread(list, (item for item in self.items() if item.id in ids))

    async def derived(self, erasure: Erasure) -> set[str]:
        """The ids of what came from something in the erasure."""
        found = (item.id for item in self.items() if not erasure.ids.isdisjoint(item.sources))
        return await asyncio.to_thread(set, found)


class Stores(list[Store]):
    """They are erased from in this order."""


class DamagedLines(Store):
    """What was set aside from any store because it cannot be read."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage

    async def erase(self, erasure: Erasure) -> None:
        def kept(line: bytes) -> bytes:
            text = line.decode(errors="replace").replace("\\n", "\n").replace('\\"', '"')
            return b"" if erasure.quoted_in(text) else line

        if (erasure.words or erasure.texts) and not erasure.deleted_chat:
            await self._storage.rewrite_damaged(kept)
