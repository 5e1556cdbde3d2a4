"""The home chat: where the owner is told what they did not ask about."""

import logging

from symbiote.agent.agent import Agent
from symbiote.agent.session import Session
from symbiote.core.errors import StorageError
from symbiote.core.events import ReplyQueued
from symbiote.journal.shelf import opening

log = logging.getLogger(__name__)


class HomeChat:
    def __init__(self, agent: Agent, chosen: str | None) -> None:
        self._agent = agent
        self._chosen = chosen

    def session(self) -> Session | None:
        """The chosen chat, else the private one that the owner used last; None if they have never written."""
        for session_id in filter(None, (self._chosen, self._agent.owner_last_wrote)):
            session = self._agent.session(session_id)
            if session.private:
                return session
        for journal in sorted(self._agent.shelf.journals(), key=lambda each: each.path.stat().st_mtime, reverse=True):
            if (first := opening(journal)) and first.audience == "owner" and first.by_person:
                return self._agent.session(first.session_id)
        return None

    def tell(self, text: str, approval: str = "") -> None:
        log.warning("%s", f"The call {approval} waits for approval: see `symbiote approvals`." if approval else text)
        try:
            if (session := self.session()) and session.state.first:
                session.record(ReplyQueued(text, session.state.first.chat, approval=approval))
                self._agent.wake(session)
        except StorageError as error:
            log.error("The owner could not be told: %s", error)
