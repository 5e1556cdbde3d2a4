"""What the system table holds in people's words: chats' titles, rooms' descriptions and permits."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from symbiote.agent.session.store import SessionStore
from symbiote.core.erasure import Erasure, Item
from symbiote.storage.stores import Store
from symbiote.storage.system import Permit, Rating, Room, System, Title


@dataclass
class Names(Store):
    system: System
    sessions: SessionStore

    def items(self) -> Iterable[Item]:
        rows = self.system.rows
        return self._items(list(rows(Title).values()), list(rows(Room).values()), list(rows(Permit).values()))

    async def erase(self, erasure: Erasure) -> None:
        self.system.remove(Rating, *erasure.ids)
        for kind in Title, Permit:
            self.system.remove(kind, *(key for key in self.system.rows(kind) if f"{kind.name}:{key}" in erasure.ids))
        for room in list(self.system.rows(Room).values()):
            if f"description:{room.key}" in erasure.ids:
                self.system.put(replace(room, description=""))

    async def delete_chat(self, session_id: str) -> None:
        permits = [row.key for row in self.system.rows(Permit).values() if row.session_id == session_id]
        self.system.remove(Permit, *permits)
        self.system.remove(Title, session_id)
        self.system.tidy()

    def _items(self, titles: list[Title], rooms: list[Room], permits: list[Permit]) -> Iterator[Item]:
        for title in titles:
            yield Item(
                id=f"title:{title.key}", kind="title", text=title.text, audience=self.sessions.audience(title.key)
            )
        for room in rooms:
            if room.description:
                yield Item(
                    id=f"description:{room.key}", kind="room's description", text=room.description, audience="owner"
                )
        for permit in permits:
            yield Item(id=f"permit:{permit.key}", kind="permit", text=permit.what, audience="owner")
