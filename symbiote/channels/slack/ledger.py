"""What must outlast a restart. It holds ids and times, never text."""

import logging
import time
from dataclasses import dataclass

from symbiote.channels.sent import SentParts
from symbiote.core.errors import StorageError
from symbiote.storage.interface import Removed, Row, Table

log = logging.getLogger(__name__)


@dataclass
class Listed(Row, name="slack.listed"):
    """When a person or channel was first in the settings. Nothing older is read."""

    ts: str


@dataclass
class Position(Row, name="slack.position"):
    """How far a conversation has been read, with its threads."""

    ts: str


@dataclass
class Thread(Row, name="slack.thread"):
    """A thread's chat, and when somebody last wrote there."""

    ts: str


@dataclass
class Waiting(Row, name="slack.waiting"):
    """A message that was acknowledged before the inbox had it, and can be fetched again."""

    chat: str
    ts: str


@dataclass
class Sign(Row, name="slack.sign"):
    """What shows that a turn runs, and must go when it ends."""

    chat: str
    reacted_to: str = ""
    drafted: bool = False


def timestamp(seconds_ago: float = 0) -> str:
    return f"{time.time() - seconds_ago:.6f}"


def removal(row: Row) -> Removed:
    return Removed(row.key, row.name)


class Ledger:
    def __init__(self, table: Table) -> None:
        self.rows = table.rows
        self.sent = SentParts(table)
        self._table = table

    async def save(self, *rows: Row) -> bool:
        """Whether they are on disk. A full disk must not stop the reply that says so."""
        try:
            if rows:
                self._table.put(*rows)
            await self._table.sync()
        except StorageError as error:
            log.warning("Slack's read positions were not saved: %s", error)
            return False
        return True
