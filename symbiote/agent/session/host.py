"""What the layers below the runtime may ask of it."""

from contextlib import AbstractAsyncContextManager
from typing import Protocol

from symbiote.agent.session.session import Session
from symbiote.agent.session.store import SessionStore
from symbiote.core.events import SentFile
from symbiote.core.inbound import Inbound


class SessionHost(Protocol):
    sessions: SessionStore
    loaded: dict[str, Session]

    def session(self, session_id: str) -> Session:
        """Load it if need be."""

    async def accept(self, message: Inbound, *, files: tuple[SentFile, ...] = ()) -> None:
        """Returns once the message is on disk."""

    def withdrawn(self, session_id: str) -> AbstractAsyncContextManager[None]:
        """End all of a session's work, and keep it from being loaded meanwhile."""
