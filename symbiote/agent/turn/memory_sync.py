"""Between sessions and memory: what is recalled for a message, and what is absorbed after it."""

import asyncio
import logging
import re
import time
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace

from symbiote.agent.session.history import BYTES_PER_TOKEN
from symbiote.agent.session.session import Session
from symbiote.agent.session.state import State
from symbiote.agent.session.store import SessionStore
from symbiote.agent.turn.recall_budget import line_of, share
from symbiote.core.events import Absorbed, Recalled
from symbiote.core.facts import Facts
from symbiote.core.inbound import Inbound
from symbiote.core.memory import Memory, Record, record_id
from symbiote.core.recalled import within
from symbiote.core.rooms import room_of

log = logging.getLogger(__name__)

STAGED_NOTES, STAGED_DAYS = 5, 30
LOOK_BACK = 12_000
COUNTED_AS_USED = 3
"""The rest of a long list came on the off chance, and must not rise for it."""
MATTERS = re.compile(r"\d{3,}|\b(remember|important|always|never|must|deadline|decided|prefer|my|our)\b", re.IGNORECASE)


class MemorySync:
    """A fault in memory is logged and costs no turn: the journals keep what it missed."""

    def __init__(self, memory: Memory, facts: Facts, sessions: SessionStore, budget_tokens: int) -> None:
        self._memory = memory
        self._facts = facts
        self._sessions = sessions
        self.budget_tokens = budget_tokens

    async def recall(self, session: Session, news: Sequence[Inbound], window: int) -> tuple[Recalled, ...]:
        history, audience, now = session.state.history, news[0].audience, time.time()
        budget = min(self.budget_tokens * BYTES_PER_TOKEN, window * BYTES_PER_TOKEN // 10)
        if not budget or not any(message.traits.recalls for message in news):
            return ()
        try:
            if news[0].recall_since:
                lines = [line_of(each, now) for each in await self.since(audience, news[0].recall_since)]
                return tuple(reversed(within(min(LOOK_BACK, window * BYTES_PER_TOKEN // 3), lines)))
            notes = [] if history.messages else await self._opening_notes(audience, now)
            known = history.known.keys() | {note.id for note in notes} if notes else history.known
            query = "\n".join(message.text for message in news)
            hits = await self._memory.recall(query, audience, session.id, history.floor, known)
            facts = await self._facts.relevant(query, audience, history.profile, known, budget * 2 // 3)
            profile = await self._facts.get(history.profile) if history.profile and (hits or facts) else []
        except Exception:
            log.exception("Recall failed; the turn goes on without it.")
            return ()
        if not (facts or hits or notes):
            return ()
        told, passages = share(budget, profile, facts, hits, now)
        self._memory.used([each.id for each in passages[:COUNTED_AS_USED]])
        said = {each.text for each in (*told, *passages)}
        staged = [line_of(note, now) for note in notes]
        return (*told, *passages, *within(budget // 2, [each for each in staged if each.text not in said]))

    async def _opening_notes(self, audience: str, now: float) -> list[Record]:
        """A note from a tainted turn opens none of the owner's chats. In others' chats every turn is tainted."""
        notes = await self._memory.latest(audience, "comb", 10 * STAGED_NOTES)
        notes = [note for note in notes if not (note.untrusted and audience == "owner")]
        return [note for note in notes if now - note.at < STAGED_DAYS * 86400][:STAGED_NOTES]

    async def since(self, audience: str, moment: float) -> list[Record]:
        """What was said in chats from then on, the newest first."""
        said = await self._memory.latest(audience, "chat", 200)
        return [each for each in said if each.at >= moment and not room_of(each.conversation)]

    async def absorb(self, session: Session) -> None:
        """Make what was said searchable."""
        said = session.state.unabsorbed
        fresh = said[bisect_right(said, session.absorbed, key=lambda record: record.seq) :]
        if fresh and not session.closed:
            try:
                await self._memory.add(fresh)
            except Exception:
                log.exception("Memory did not take what was said; it is tried again at the next tick.")
            else:
                session.absorbed = fresh[-1].seq

    async def commit(self, sessions: Iterable[Session]) -> None:
        """Catch up, make it last, and note in each journal how far memory has come."""
        behind = [session for session in sessions if session.state.unabsorbed]
        for session in behind:
            await self.absorb(session)
        cursors = [(session, session.absorbed) for session in behind]
        if cursors:
            await self._memory.commit()
        for session, upto in cursors:
            if not session.closed and session.state.unabsorbed and session.state.unabsorbed[0].seq <= upto:
                session.record(Absorbed(upto))

    async def catch_up(self) -> int:
        added = 0
        for journal in self._sessions.journals():
            state = State()
            for event in journal.forwards():
                if not isinstance(event, Absorbed):
                    state.apply(event)
            added += await self._memory.add(state.unabsorbed)
            await asyncio.sleep(0)
        await self._memory.commit()
        return added

    async def stage(self, session: Session, before: int) -> None:
        """Before a hard compaction, stage the weightiest things that people said in the part that goes."""
        known = session.state.history.known
        try:
            leaving = await self._memory.get([each for each, mark in known.items() if mark < before])
            own = [
                each
                for each in leaving
                if each.source == "chat" and each.conversation == session.id and not each.by_agent
            ]
            own = [each for each in own if MATTERS.search(each.text)] or own[-1:]
            own.sort(key=lambda each: (len(MATTERS.findall(each.text)) / (len(each.text) + 200), each.seq))
            notes = [replace(each, id=record_id(each.id, "comb"), source="comb", seq=0) for each in own[-3:]]
            await self._memory.add(notes)
        except Exception:
            log.exception("Nothing was staged before compaction.")
