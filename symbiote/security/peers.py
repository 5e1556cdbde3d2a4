"""Other agents, who sign a request in place of a token."""

import json
from dataclasses import dataclass

from symbiote.config.agents import IpcSettings
from symbiote.core.people import IPC, OWNER, Credential, Person
from symbiote.core.signing import BadSignature, Verifier
from symbiote.storage.interface import Row, Storage

HEADERS = ("ipc-agent-id", "ipc-timestamp", "ipc-signature")


@dataclass
class Spent(Row, name="signature"):
    """The key is a signature that was accepted, and may still be fresh."""

    timestamp: int


class Peers:
    def __init__(self, settings: IpcSettings, storage: Storage) -> None:
        self.settings = settings
        self._spent = storage.table("signatures")
        self._verifier = Verifier()

    async def admit(self, name: str, timestamp: str, signature: str, body: bytes) -> Person:
        """Who signed this. It returns once the signature is on disk, so that a restart does not make it new."""
        if not (peer := self.settings.keyring.get(name)):
            raise BadSignature("ipc-agent-id names no agent in ipc.keyring.")
        spent, used = self._spent.rows(Spent), self._verifier.used
        if not used:
            used.update({key: row.timestamp for key, row in spent.items()})
        self._verifier.check(peer.secret, timestamp, signature, body)
        self._check_direction(name, body)
        self._spent.put(Spent(signature.lower(), int(timestamp)))
        self._spent.remove(Spent, *(spent.keys() - used.keys()))
        await self._spent.sync()
        return Person(OWNER.id if peer.role == "owner" else f"{IPC}:{name}", peer.role, name, Credential(IPC, (name,)))

    def _check_direction(self, name: str, body: bytes) -> None:
        """Both sides hold the secret and the headers are unsigned, so only the body tells who wrote to whom."""
        try:
            envelope = json.loads(body)[IPC]
            sender, receiver = envelope.get("from") or name, envelope.get("to")
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return  # Not one that a daemon wrote; the route judges its form.
        if sender != name or (receiver and self.settings.id not in (None, receiver)):
            raise BadSignature("The request was signed for another pair of agents. Check ipc.id on both sides.")
