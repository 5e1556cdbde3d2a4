"""A channel in one file: drop `PERSON/ANY.txt` into a folder, and the answer appears beside it.

While the folder holds a file named `paused`, answers wait.

"channels": {"folder": {"path": "/srv/mailbox", "owners": ["me"]}}
"""

import asyncio
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from symbiote.channels.table import ChannelSettings
from symbiote.config.load import Config
from symbiote.config.section import validate
from symbiote.core.channels import Action, ChannelStatus, Inbox, Incoming, Outgoing, Roster, Undeliverable
from symbiote.core.errors import SymbioteError
from symbiote.core.people import Chat


class FolderSettings(ChannelSettings):
    path: Path


class FolderChannel:
    def __init__(self, section: Mapping[str, Any], config: Config) -> None:
        settings = validate(FolderSettings, section, "channels", "folder")
        self.roster = Roster(settings.owners, settings.guests)
        self._folder = settings.path.resolve()

    def status(self) -> ChannelStatus:
        if self._folder.is_dir():
            return ChannelStatus("connected")
        return ChannelStatus("down", f"Create the folder {self._folder}.")

    async def run(self, inbox: Inbox) -> None:
        while True:
            for note in sorted(self._folder.glob("*/*.txt")):
                person, text = note.parent.name, note.read_text(encoding="utf-8-sig", errors="replace")
                message_id = f"{note.name}@{note.stat().st_mtime_ns}"
                await inbox(
                    Incoming(id=message_id, chat=Chat("folder", person), user_ids=(person,), name=person, text=text)
                )
                note.unlink()  # Only now: after a crash it is handed over again, and the id makes that harmless.
            await asyncio.sleep(0.2)

    async def send(self, message: Outgoing) -> str:
        chat = (self._folder / message.chat.id).resolve()
        if chat.parent != self._folder or message.files:
            raise Undeliverable("This channel takes only text, for a person's own folder.")
        if (self._folder / "paused").exists():
            raise SymbioteError("The mailbox is paused.")  # Any error but Undeliverable means: try again later.
        # Names sort by time. A second attempt has the same id, and takes the first one's place.
        answer = next(chat.glob(f"*-{message.id}.md"), chat / f"{time.time_ns()}-{message.id}.md")
        answer.write_text(message.text, encoding="utf-8")
        return message.id

    async def working(self, chat: Chat, key: str, draft: str | None) -> None:
        """A folder cannot show typing."""

    async def act(self, action: Action) -> str:
        raise Undeliverable(f"A folder cannot do {action.kind}.")
