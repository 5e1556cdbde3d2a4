"""The people who may talk to the agent, and their tokens."""

import hashlib
import secrets

from symbiote.core.people import OWNER, Person, Role
from symbiote.journal.system import System, Token


class People:
    def __init__(self, system: System) -> None:
        self._system = system

    async def issue(self, user: str, role: Role) -> str:
        """A new token. Only its hash is stored."""
        token = f"sym_{secrets.token_urlsafe(32)}"
        self._system.put(Token(_hash(token), Person(OWNER.id if role == "owner" else user, role, user)))
        await self._system.sync()
        return token

    def holder(self, token: str) -> Person | None:
        row = self._system.rows(Token).get(_hash(token))
        return row.person if row else None


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode("utf-8", "replace")).hexdigest()
