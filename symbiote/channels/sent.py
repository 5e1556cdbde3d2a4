"""Which parts of recent messages have gone, so that a retry or a restart sends none again. It holds no text."""

import logging
from dataclasses import dataclass

from symbiote.core.errors import StorageError
from symbiote.storage.interface import Removed, Row, Table
from symbiote.storage.postgres.errors import Away, Deposed

log = logging.getLogger(__name__)
REMEMBERED = 500


@dataclass
class SentPart(Row, name="channel.sent_part"):
    service_id: str


class SentParts:
    """The table may hold other kinds of row too. It is not read before the first call."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._unsaved: dict[str, str] = {}

    def get(self, message_id: str, part: int | str) -> str | None:
        """The service's id for this part of the `Outgoing` with that id, if it has gone."""
        key = f"{message_id}/{part}"
        row = self._table.rows(SentPart).get(key)
        return row.service_id if row else self._unsaved.get(key)

    async def add(self, message_id: str, part: int | str, service_id: str) -> None:
        """Call it as soon as the service has taken the part."""
        key = f"{message_id}/{part}"
        oldest = list(self._table.rows(SentPart))[: 1 - REMEMBERED]
        try:
            self._table.put(*(Removed(each, SentPart.name) for each in oldest), SentPart(key, service_id))
            await self._table.sync()
        except StorageError as error:  # A full disk must not stop the reply that says so.
            log.warning("The record of a sent message was not saved: %s", error)
            self._unsaved = dict([*self._unsaved.items(), (key, service_id)][-REMEMBERED:])
            if isinstance(error, Away | Deposed):  # Another daemon may be sending the next part.
                raise
