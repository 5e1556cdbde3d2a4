"""How letters are named and chosen."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Self

from symbiote.mail.errors import MailError


@dataclass(frozen=True)
class LetterId:
    folder: str
    uid_validity: int
    uid: int

    def __str__(self) -> str:
        return f"{self.folder}:{self.uid_validity}:{self.uid}"

    @classmethod
    def parse(cls, text: str) -> Self:
        if not (match := re.fullmatch(r"(.+):([0-9]{1,10}):([1-9][0-9]{0,9})", text.strip())):
            raise MailError("That is not an email's id. Give one as mail_search shows it, such as INBOX:1700000000:42.")
        return cls(match[1], int(match[2]), int(match[3]))


@dataclass(frozen=True, kw_only=True)
class Filter:
    """All that is given must hold. Text matches in part, in any case."""

    query: str = ""
    """Words that each stand somewhere in the letter. Double quotes keep a phrase together."""
    sender: str = ""
    to: str = ""
    subject: str = ""
    message_id: str = ""
    unread: bool | None = None
    flagged: bool | None = None
    since: date | None = None
    before: date | None = None
    after_uid: int = 0
