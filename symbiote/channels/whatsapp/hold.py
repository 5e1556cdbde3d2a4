"""After error 463, with which WhatsApp forbids an account to start chats, each further try risks a ban."""

import time
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from symbiote.config.files import replace_file

SECONDS = 24 * 3600
"""neonize does not pass on when the restriction ends."""
EXPLANATION = (
    "WhatsApp does not let this account start chats for now (error 463). To avoid a ban, no chat is started for a day. "
    "People who write first still get answers."
)


class _Saved(BaseModel):
    until: float = 0
    allowed: dict[str, bool] = {}
    """By chat: false since it was refused, true since somebody wrote there."""


class Hold:
    def __init__(self, folder: Path) -> None:
        self._file, self._saved = folder / "hold.json", _Saved()
        with suppress(FileNotFoundError, ValidationError):
            self._saved = _Saved.model_validate_json(self._file.read_bytes())

    @property
    def seconds_left(self) -> float:
        return max(0, self._saved.until - time.time())

    @property
    def refused(self) -> tuple[str, ...]:
        return tuple(chat for chat, allowed in self._saved.allowed.items() if not allowed)

    def allows(self, chat: str, *, established: bool) -> bool:
        return not self.seconds_left or self._saved.allowed.get(chat, established)

    def note_refused(self, chat: str) -> None:
        earlier = self._saved.allowed if self.seconds_left else {}
        self._saved = _Saved(until=time.time() + SECONDS, allowed=earlier | {chat: False})
        self._save()

    def note_heard(self, chat: str) -> None:
        if self.seconds_left and not self._saved.allowed.get(chat):
            self._saved.allowed[chat] = True
            self._save()

    def _save(self) -> None:
        with suppress(OSError):  # On a full disk it still holds while this process lives.
            replace_file(self._file, self._saved.model_dump_json().encode())
