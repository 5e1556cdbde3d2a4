"""The sessions' journals, as forgetting sees them."""

import asyncio
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

from symbiote.agent.erasure.alike import telling_words
from symbiote.agent.erasure.parts import is_part, parts_of, without
from symbiote.agent.erasure.provenance import Findings, Walk
from symbiote.agent.session import snapshots
from symbiote.agent.session.session import Session
from symbiote.agent.session.state import State
from symbiote.agent.session.store import SESSIONS, SessionStore, opening
from symbiote.agent.session.watchers import Watchers
from symbiote.core import events as ev
from symbiote.core.erasure import Erasure, Item, reaches
from symbiote.core.json_text import Sieve
from symbiote.storage.codec import as_stored
from symbiote.storage.interface import Log
from symbiote.storage.stores import Store
from symbiote.storage.system import Rewritten, System

MOST_NEEDLES = 100  # Past this, decoding every journal is quicker than searching each for so many.
LISTS = (b'"lists":["', b'"tool":"memory_forget"')
"""A list of what may be forgotten too can quote any part of any chat."""


@dataclass
class Journals(Store):
    sessions: SessionStore
    system: System
    loaded: Mapping[str, Session]
    watchers: Watchers

    def items(self) -> Iterable[Item]:
        return _items(self.sessions.journals())

    def sifted(self, sieve: Sieve) -> Iterable[Item]:
        return _items(journal for journal in self.sessions.journals() if journal.may_hold(sieve))

    async def lookup(self, ids: Collection[str]) -> list[Item]:
        journals = [self.sessions.journal(each) for each in _chats(ids)]
        return await asyncio.to_thread(list, (item for item in _items(journals) if item.id in ids))

    async def derived(self, erasure: Erasure) -> set[str]:
        words = await asyncio.to_thread(lambda: {word for text in erasure.texts for word in telling_words(text)})
        findings = Findings(set(erasure.ids), erasure.trimmed, words, follows_calls=not erasure.deleted_chat)
        news = erasure.ids | erasure.trimmed
        while news:
            before = set(findings.ids)
            await asyncio.to_thread(_walk, await self._mentioning(news), findings, erasure.deleted_chat)
            news = findings.ids - before
        return findings.ids

    async def erase(self, erasure: Erasure) -> None:
        for session in self.loaded.values():
            if (turn := session.state.turn) and reaches(erasure.audience, turn.opener.audience):
                session.interrupt()  # Its request may hold a line of core memory that has just gone.
                session.cut_short = ""
                if erasure.everywhere:
                    session.unwanted.append(erasure.words)
        for session_id in _chats(erasure.ids) - {erasure.deleted_chat}:
            await self._rewrite(session_id, erasure.ids)
        pictures = [each.removeprefix("picture:") for each in erasure.ids if each.startswith("picture:")]
        await self.sessions.sweep_pictures(pictures)

    async def delete_chat(self, session_id: str) -> None:
        self.system.remove(Rewritten, session_id)

    async def _rewrite(self, session_id: str, ids: set[str]) -> None:
        state = State()  # Built on the way, since replaying a long journal would stall the event loop.

        def change(event: ev.Event) -> ev.Event:
            state.apply(event := without(session_id, ids, event))
            return event

        journal = self.sessions.journal(session_id)
        if await journal.rewrite(change):
            if session := self.loaded.get(session_id):
                session.adopt(state)
            elif journal.seq >= snapshots.EVERY:
                snapshots.save(journal, state)
            self.system.put(Rewritten(session_id))
            self.watchers.publish(session_id, ev.Erased())

    async def _mentioning(self, ids: set[str]) -> list[Log]:
        """The journals that hold one of these parts, or may refer to one of the other ids."""
        chats = {each for each in _chats(ids) if self.sessions.journal(each).modified()}
        # An imported record's id may look like a part's.
        needles = {_needle(each) for each in ids if each.partition("#")[0] not in chats or "#" not in each} - {b""}
        if len(needles) > MOST_NEEDLES:
            return self.sessions.journals()
        storage = self.sessions.storage
        names = set(await storage.holding(SESSIONS, [*needles, *LISTS]))
        names.update(self.sessions.journal(session_id).name for session_id in chats)
        return [storage.log(name) for name in sorted(names)]


def _walk(journals: list[Log], findings: Findings, skipped: str) -> None:
    for journal in journals:
        if (first := opening(journal)) and first.session_id != skipped:
            walk = Walk(first, findings)
            for event in journal.forwards():
                walk.step(event)


def _items(journals: Iterable[Log]) -> Iterator[Item]:
    for journal in journals:
        if first := opening(journal):
            for event in journal.forwards():
                yield from parts_of(first, event)


def _chats(ids: Iterable[str]) -> set[str]:
    return {each.partition("#")[0] for each in ids if is_part(each)}


def _needle(item_id: str) -> bytes:
    """The bytes by which another journal would refer to it, if any could."""
    kind, _, name = item_id.partition(":")
    if kind in ("file", "picture", "line"):
        return b""
    return as_stored(name if kind in ("call", "held", "task", "answer") else item_id)
