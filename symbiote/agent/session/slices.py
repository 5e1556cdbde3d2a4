"""Keeps state slices in step with the journals.

A change is noted here as pending, then journaled with its result, then settled. Whoever finds one still pending asks
the journal whether it happened, so no crash applies it without its result, or the other way round.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from weakref import WeakValueDictionary

from symbiote.agent.session.session import Session
from symbiote.agent.session.store import SessionStore
from symbiote.core.agents import Definition
from symbiote.core.erasure import Erasure, Item
from symbiote.core.errors import SymbioteError, TooLarge
from symbiote.core.events import ModelReplied, ToolFinished
from symbiote.core.inbound import new_id
from symbiote.core.json_text import json_values
from symbiote.core.people import OWNER, Person
from symbiote.core.slices import LARGEST_SLICE, Change, SliceKey, SliceSpec
from symbiote.storage.interface import Row
from symbiote.storage.stores import Store

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pending:
    session_id: str
    after: int
    change: str


@dataclass
class Slice(Row, name="slice"):
    of: SliceKey
    value: str = ""
    pending: Pending | None = None
    unsaved: bool = False
    """The agent's own store is behind."""


@dataclass
class Held:
    keys: dict[str, SliceKey]
    values: dict[str, str] = field(default_factory=dict)


class Slices(Store):
    def __init__(self, sessions: SessionStore, definition: Callable[[str], Awaitable[Definition]]) -> None:
        self._table, self._sessions, self._definition = sessions.storage.table("slices"), sessions, definition
        self._locks: WeakValueDictionary[SliceKey, asyncio.Lock] = WeakValueDictionary()

    def holding(
        self, agent: Definition, specs: Sequence[SliceSpec], session_id: str, sender: Person
    ) -> AbstractAsyncContextManager[Held]:
        """Nobody else reads or changes these meanwhile. Journal what `propose` returns before the block ends."""
        return self._locked(agent, specs, session_id, sender) if specs else nullcontext(Held({}))

    @asynccontextmanager
    async def _locked(
        self, agent: Definition, specs: Sequence[SliceSpec], session_id: str, sender: Person
    ) -> AsyncIterator[Held]:
        holders = {"session": session_id, "user": sender.id}
        held = Held(
            {each.name: SliceKey(agent.name, each.name, each.scope, holders[each.scope]) for each in sorted(specs)}
        )
        async with AsyncExitStack() as locks:
            for name, key in held.keys.items():
                await locks.enter_async_context(self._locks.setdefault(key, asyncio.Lock()))
                if value := await self._load(agent, key):
                    held.values[name] = value
            yield held
            for key in held.keys.values():
                await self._settle(key, agent)

    async def propose(self, held: Held, session: Session, values: Mapping[str, str]) -> tuple[Change, ...]:
        changed = {
            name: value for name, value in values.items() if name in held.keys and value != held.values.get(name)
        }
        changes, rows = tuple(Change(new_id(), *each) for each in changed.items()), []
        for change in changes:
            if len(change.value) > LARGEST_SLICE:
                raise TooLarge(
                    f"The state {change.name} would pass {LARGEST_SLICE:,} characters, so it was not changed."
                )
            key = held.keys[change.name]
            row = self._table.rows(Slice).get(str(key)) or Slice(str(key), key)
            rows.append(replace(row, pending=Pending(session.id, session.journal.seq, change.id)))
        if rows:
            self._table.put(*rows)
            await self._table.sync()
        return changes

    async def settle(self) -> None:
        """What a crash or a store's outage left pending."""
        for row in [each for each in self._table.rows(Slice).values() if each.pending or each.unsaved]:
            if row.of not in self._locks:
                async with self._locks.setdefault(row.of, asyncio.Lock()):
                    await self._settle(row.of, None)

    def items(self) -> Iterable[Item]:
        """A value is built up over many turns, so no one of them takes it along."""
        return map(self._item, [row for row in self._table.rows(Slice).values() if row.value not in ("", "{}")])

    async def erase(self, erasure: Erasure) -> None:
        await self._empty([row for row in self._table.rows(Slice).values() if f"state:{row.key}" in erasure.ids])
        await self._table.purge()

    async def delete_chat(self, session_id: str) -> None:
        rows = self._table.rows(Slice).values()
        await self._empty([row for row in rows if (row.of.scope, row.of.holder) == ("session", session_id)])

    def _item(self, row: Slice) -> Item:
        holder = row.of.holder
        if row.of.scope == "session":
            audience = self._sessions.audience(holder)
        else:
            audience = (OWNER if holder == OWNER.id else Person(holder, "guest")).audience
        text = json_values(row.value)
        return Item(id=f"state:{row.key}", kind="agent's state", text=text, audience=audience, untrusted=True)

    async def _empty(self, own: list[Slice]) -> None:
        """The agent's own store is given an empty value, or it would hand the old one back."""
        if own:
            self._table.put(*(Slice(row.key, row.of, "{}", unsaved=True) for row in own))
            await self.settle()
            rows = self._table.rows(Slice)
            self._table.remove(Slice, *(row.key for row in own if not rows[row.key].unsaved))
            await self._table.purge()

    async def _load(self, agent: Definition, key: SliceKey) -> str:
        row = await self._settle(key, agent)
        try:
            for middleware in () if row and row.unsaved else agent.middleware:
                if (value := await middleware.load(key)) is not None:
                    return value
        except Exception as error:
            log.exception("The state %s was not loaded.", key)
            raise SymbioteError(f"The state {key.name} cannot be reached ({type(error).__name__}).") from None
        return row.value if row else ""

    async def _settle(self, key: SliceKey, agent: Definition | None) -> Slice | None:
        before = row = self._table.rows(Slice).get(str(key))
        if row and (pending := row.pending):
            journal = self._sessions.journal(pending.session_id)
            events = [each for each in journal.since(pending.after) if isinstance(each, ToolFinished | ModelReplied)]
            row = replace(row, pending=None)
            for change in [change for each in events for change in each.state if change.id == pending.change]:
                await journal.sync()
                row = replace(row, value=change.value, unsaved=True)
        if row and row.unsaved:
            try:
                for middleware in (agent or await self._definition(key.agent)).middleware:
                    await middleware.save(key, row.value)
                row = replace(row, unsaved=False)
            except Exception as error:
                log.warning("The state %s is journaled but not yet saved: %r", key, error)
        if row and row != before:
            self._table.put(row)
        return row
