"""The home chat: where the owner is told what they did not ask about."""

import logging

from symbiote.agent.runtime.agent import Agent
from symbiote.agent.session.session import Session
from symbiote.agent.session.store import opening
from symbiote.core.errors import StorageError
from symbiote.core.events import Accepted, ReplyQueued
from symbiote.core.inbound import Inbound
from symbiote.storage.interface import Log

log = logging.getLogger(__name__)


class HomeChat:
    def __init__(self, agent: Agent, chosen: str | None) -> None:
        self._agent = agent
        self.chosen = chosen
        self._only_scripts = False
        """The journals have been searched for a message that the owner wrote in person, and hold none."""

    def session(self) -> Session | None:
        """The attended chat, else the one that the owner's scripts used last; None if nobody has written."""
        agent = self._agent
        if session := self.attended() or self._open(agent.script_last_wrote):
            return session
        agent.script_last_wrote = self._latest(in_person=False)
        return self._open(agent.script_last_wrote)

    def attended(self) -> Session | None:
        """The chosen chat, else the private one that the owner last used in person."""
        agent = self._agent
        if session := self._open(self.chosen) or self._open(agent.owner_last_wrote):
            return session
        if agent.owner_last_wrote or not self._only_scripts:
            agent.owner_last_wrote = self._latest(in_person=True)
        return self._open(agent.owner_last_wrote)

    def tell(self, text: str, approval: str = "", for_job: bool = False, once_only: bool = False) -> None:
        log.warning("%s", f"The call {approval} waits for approval: see `symbiote approvals`." if approval else text)
        try:
            if (session := self.session()) and session.state.first:
                chat = session.state.first.chat
                session.record(
                    ReplyQueued(text, chat, approval=approval, for_job=for_job, once_only=once_only, notice="message")
                )
                self._agent.runner.wake(session)
        except StorageError as error:
            log.error("The owner could not be told: %s", error)

    def _open(self, session_id: str | None) -> Session | None:
        session = self._agent.session(session_id) if session_id else None
        if session and session.state.first and self._is_owners(session.journal, session.state.first):
            return session
        return None

    def _latest(self, in_person: bool) -> str | None:
        """By when the owner wrote, since a reminder touches a journal too."""
        heard, latest, passed_over = 0.0, None, False
        for journal in sorted(self._agent.sessions.journals(), key=lambda each: each.modified(), reverse=True):
            if journal.modified() < heard:
                break
            if not ((first := opening(journal)) and first.can_be_home and first.audience == "owner"):
                continue
            if not self._is_owners(journal, first):
                passed_over = True  # Its channel may not know its owners until it has connected.
            elif (at := _last_written(journal, in_person)) > heard or not (latest or in_person):
                heard, latest = at, first.session_id
        if in_person:
            self._only_scripts = not (latest or passed_over)
        return latest

    def _is_owners(self, journal: Log, first: Inbound) -> bool:
        return first.audience == "owner" and self._agent.authority.may_hear(journal, first.chat)


def _last_written(journal: Log, in_person: bool) -> float:
    said = (each for each in journal.backwards() if isinstance(each, Accepted) and each.message.by_person)
    return next((each.at for each in said if not (in_person and each.message.unattended)), 0)
