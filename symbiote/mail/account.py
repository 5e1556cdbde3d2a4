"""The mailbox as the event loop uses it. Importing this needs no extra."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from symbiote.config.extras import missing
from symbiote.config.mail import MailSettings
from symbiote.core.redact import Redactor
from symbiote.mail.errors import MailError

if TYPE_CHECKING:
    from symbiote.mail.imap import Mailbox

T = TypeVar("T")
SECONDS = 180


@dataclass
class Account:
    settings: MailSettings
    redact: Redactor
    _reached: bool = True

    async def use(self, job: Callable[["Mailbox"], T]) -> T:
        """Run a job in a thread, on a connection of its own. Raises MailError."""

        def run() -> T:
            from symbiote.mail.imap import connect

            reached = False
            try:
                with connect(self.settings) as mailbox:
                    reached = True
                    return job(mailbox)
            finally:
                self._reached = reached

        try:
            return await asyncio.wait_for(asyncio.to_thread(run), SECONDS)
        except TimeoutError:
            raise MailError(f"The mail server {self.settings.imap_server} took over {SECONDS} seconds.") from None

    def problems(self) -> list[str]:
        """Without the server's own words, since these go into chats."""
        if command := missing("mail"):
            return [f"Mail needs the extra `mail`. Install it with: {command}"]
        if not self._reached:
            return [f"The last login to the mail server {self.settings.imap_server} failed. Run `symbiote doctor`."]
        return []
