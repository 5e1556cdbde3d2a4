"""What must outlast a restart: how far each chat was read, and what was posted. It holds ids, never text."""

import asyncio
import logging
from pathlib import Path

from pydantic import BaseModel, ValidationError

from symbiote.config.files import replace_file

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


class Ledger:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._writing = asyncio.Lock()
        try:
            self.marks = Marks.model_validate_json(path.read_bytes())
        except FileNotFoundError:
            self.marks = Marks()
        except ValidationError:
            log.warning("%s is damaged. Discord messages from before now will not be fetched.", path)
            self.marks = Marks()
        self.marks.orphans += self.marks.drafts.values()
        self.marks.drafts.clear()

    async def save(self) -> None:
        async with self._writing:
            try:
                await asyncio.to_thread(replace_file, self._path, self.marks.model_dump_json().encode())
            except OSError as error:  # a full disk must not stop the reply that says so
                log.warning("Cannot write %s: %s", self._path, error.strerror)

    async def abandon(self, key: str) -> None:
        if draft := self.marks.drafts.pop(key, None):
            self.marks.orphans.append(draft)
            await self.save()
