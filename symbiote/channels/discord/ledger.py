"""What must outlast a restart: how far each chat was read, and what was posted. It holds ids, never text."""

import json
import logging
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from symbiote.core.errors import StorageError
from symbiote.storage.interface import Removed, Row, Storage
from symbiote.storage.postgres.errors import Away, Deposed

log = logging.getLogger(__name__)


class Draft(BaseModel):
    channel: str
    nonce: str
    message: str = ""
    """Empty until Discord has confirmed the post."""


class Marks(BaseModel):
    listed: dict[str, int] = {}
    """For each user and channel in the settings, when it was first there, as a snowflake. Nothing older is read."""
    cursors: dict[int, int] = {}
    private: set[int] = set()
    """The DM channels of people who were admitted."""
    drafts: dict[str, Draft] = {}
    orphans: list[Draft] = []
    """Drafts that are still to be deleted."""
    sent: dict[str, str] = {}
    """Recent message ids by nonce. Discord remembers a nonce for only a few minutes."""
    slash_commands: bool = False


@dataclass
class Mark(Row, name="discord.mark"):
    """A field of Marks, or one entry of it as `field/entry`, so that a change writes little."""

    value: str
    """As JSON."""


class Ledger:
    def __init__(self, storage: Storage) -> None:
        self._table = storage.table("channels/discord")
        self._old_file = storage.local.kept("discord.json")
        """Where a home of format 1 has the marks. It goes once they are in the table."""

    @cached_property
    def marks(self) -> Marks:
        try:
            marks = self._read()
        except ValueError:
            log.warning("Discord's read positions are damaged, so messages from before now will not be fetched.")
            marks = Marks()
        marks.orphans += marks.drafts.values()
        marks.drafts.clear()
        return marks

    def _read(self) -> Marks:
        rows = self._table.rows(Mark)
        if not rows and self._old_file.exists():
            return Marks.model_validate_json(self._old_file.read_bytes())
        fields: dict[str, Any] = {}
        for key, row in rows.items():
            name, _, entry = key.partition("/")
            if entry:
                fields.setdefault(name, {})[entry] = json.loads(row.value)
            else:
                fields[name] = json.loads(row.value)
        return Marks.model_validate(fields)

    async def save(self) -> None:
        values: dict[str, str] = {}
        for name, value in self.marks.model_dump(mode="json").items():
            if isinstance(value, dict):
                values |= {f"{name}/{entry}": json.dumps(each) for entry, each in value.items()}
            else:
                values[name] = json.dumps(value)
        rows = self._table.rows(Mark)
        changes: list[Row] = [Removed(key, Mark.name) for key in rows if key not in values]
        changes += [Mark(key, value) for key, value in values.items() if key not in rows or rows[key].value != value]
        try:
            if changes:
                self._table.put(*changes)
            await self._table.sync()
            self._old_file.unlink(missing_ok=True)
        except (Away, Deposed):  # Another daemon may be sending the next part.
            raise
        except (StorageError, OSError) as error:  # a full disk must not stop the reply that says so
            log.warning("Discord's read positions were not saved: %s", error)

    async def abandon(self, key: str) -> None:
        if draft := self.marks.drafts.pop(key, None):
            self.marks.orphans.append(draft)
            await self.save()
