"""Keeps the sessions of tasks, webhooks and mail rules small, and removes each with its job."""

from dataclasses import dataclass

from symbiote.agent.session.host import SessionHost
from symbiote.agent.session.state import State
from symbiote.core import events as ev
from symbiote.core.inbound import job_session
from symbiote.core.schedule import PermitView
from symbiote.storage.stores import Stores
from symbiote.storage.system import Permit, Rewritten, System

KEPT_RUNS = 10


@dataclass
class JobSessions:
    agent: SessionHost
    system: System
    stores: Stores

    def permits(self, job: str) -> list[PermitView]:
        rows = self.system.rows(Permit).values()
        return [PermitView(row.key, row.what) for row in rows if row.session_id == job_session(job)]

    def revoke(self, job: str) -> None:
        self.system.remove(Permit, *(each.id for each in self.permits(job)))

    async def discard(self, job: str) -> None:
        """Unlike the deletion of a chat, it leaves what the runs have sent and saved."""
        await self._delete(job_session(job))

    async def _delete(self, session_id: str) -> None:
        async with self.agent.withdrawn(session_id):
            journal = self.agent.sessions.journal(session_id)
            blobs = {blob for event in journal.forwards() for blob in ev.blobs_in(event)}
            for child in [event.session_id for event in journal.forwards() if isinstance(event, ev.ChildStarted)]:
                await self._delete(child)
            for store in self.stores:
                await store.delete_chat(session_id)
            journal.delete()
        await self.system.sync()
        if blobs:
            await self.agent.sessions.sweep_pictures(blobs)

    async def trim(self, session_id: str) -> None:
        """Between runs, drop all but the latest, and the one that gave the last result."""
        session = self.agent.session(session_id)
        if len(session.state.outcomes.recent) < 2 * KEPT_RUNS or not session.state.settled:
            return
        last = session.state.last_result
        kept = {*list(session.state.outcomes.recent)[-KEPT_RUNS:], *(last.answers if last else ())}
        state, blobs, keeping, newest = State(), set[str](), False, session.journal.seq

        def change(event: ev.Event) -> ev.Event | None:
            nonlocal keeping
            if isinstance(event, ev.Accepted):
                keeping = event.message.id in kept
            if not keeping and event.seq <= newest:
                blobs.update(ev.blobs_in(event))
                return None
            state.apply(event)
            return event

        children = set(session.state.children)
        if await session.journal.rewrite(change):
            session.adopt(state)
            self.system.put(Rewritten(session_id))
            for child in children.difference(state.children):
                await self._delete(child)
        if blobs:
            await self.agent.sessions.sweep_pictures(blobs)
