"""The linked account: whose it is, since when, and what it has sent and heard."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from neonize.proto.Neonize_pb2 import JID, Device

from symbiote.channels.whatsapp import ids
from symbiote.channels.whatsapp.wire import Setup
from symbiote.config.files import replace_file

KEPT = 1000
T = TypeVar("T")


@dataclass(frozen=True)
class Seen:
    chat_id: str
    chat: JID
    sender: JID
    text: str
    from_account: bool


def written(jid: JID) -> str:
    return ids.written(jid.User, jid.Server)


class Account:
    """Only ids and a time are kept on disk."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self.device = Device()
        self.seen: dict[str, Seen] = {}
        self.uploads: set[bytes] = set()
        """The hashes of the files being sent, whose messages have no id yet."""
        self.sent: dict[str, str] = {}
        """WhatsApp's id for each part of each reply."""
        self.titles: dict[str, str] = {}
        """The names of the account's groups."""
        self.linked_at = 0.0
        self._file = setup.folder / "sent.json"
        with suppress(FileNotFoundError, ValueError):
            self.linked_at, self.sent = json.loads(self._file.read_bytes())

    @property
    def ids(self) -> tuple[str, ...]:
        return tuple(written(jid) for jid in (self.device.JID, self.device.LID) if jid.User)

    @property
    def is_owners(self) -> bool:
        owners = self.setup.roster.owners
        return not owners or any(each in owners for each in self.ids)

    @property
    def label(self) -> str:
        return f"*{self.setup.name}:*"

    def has_talked(self, chat_id: str) -> bool:
        """Whether a message to this chat would not start it."""
        return (
            chat_id in self.ids
            or chat_id.endswith(f"@{ids.GROUPS}")
            or any(seen.chat_id == chat_id for seen in self.seen.values())
            or any(key.startswith(f"{chat_id}/") for key in self.sent)
        )

    def link(self) -> None:
        self.linked_at = time.time()
        self._save()

    def note_sent(self, key: str, message_id: str) -> None:
        self.sent = _newest(self.sent | {key: message_id})
        self._save()

    def note_seen(self, message_id: str, seen: Seen) -> None:
        self.seen = _newest(self.seen | {message_id: seen})

    def _save(self) -> None:
        with suppress(OSError):  # On a full disk, a send that went through must not count as failed.
            replace_file(self._file, json.dumps([self.linked_at, self.sent]).encode())


def _newest(table: dict[str, T]) -> dict[str, T]:
    return dict(list(table.items())[-KEPT:])
