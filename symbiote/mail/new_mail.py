"""Finds the letters that are new to a rule. All of it blocks, so run it in a thread."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from datetime import date, timedelta
from typing import TypeVar

from symbiote.config.mail import MailSettings
from symbiote.core.text import shorten
from symbiote.mail.errors import MailError
from symbiote.mail.imap import Filter, Mailbox, Stored, connect
from symbiote.mail.rule_rows import Cursor, MailRule, News, Wake

T = TypeVar("T")
COMPARED, KNOWN = 200, 400
"""The newest matches of one look that are told apart by their digests, and the digests that a rule keeps."""
FEW, LISTED, LONGEST_TEXT = 5, 50, 12_000


class Lookout:
    """Keeps one connection open, so that a look costs no login."""

    def __init__(self, settings: MailSettings) -> None:
        self._settings, self._lock = settings, threading.Lock()
        self._open = ExitStack()
        self._mailbox: Mailbox | None = None

    def look(self, rule: MailRule) -> News:
        reused = self._mailbox is not None
        try:
            return self._use(lambda mailbox: self._news(mailbox, rule))
        except MailError:
            if not reused:
                raise
            return self.look(rule)  # Servers close a connection that has been quiet.

    def close(self) -> None:
        with self._lock, suppress(MailError), self._open:
            self._mailbox = None

    def _use(self, work: Callable[[Mailbox], T]) -> T:
        with self._lock, self._open:
            mailbox, self._mailbox = self._mailbox or self._open.enter_context(connect(self._settings)), None
            result = work(mailbox)
            self._mailbox, self._open = mailbox, self._open.pop_all()
            return result

    def _news(self, mailbox: Mailbox, rule: MailRule) -> News:
        terms, cursor, settings = rule.terms, rule.cursor, self._settings
        try:
            folder = mailbox.open(terms.folder)
        except MailError as error:  # The folder is missing, and the connection is still good for other rules.
            return News(cursor, problem=str(error))
        numbering = f"{settings.login} {settings.imap_server} {folder.uid_validity}"
        same = numbering == cursor.numbering
        through = min(cursor.through or folder.uid_next, folder.uid_next - 1)
        if same and through <= cursor.uid:
            return News(cursor)
        # An old letter that is moved here gets a new UID, and keeps its day. The server's zone may differ by one.
        since = date.fromtimestamp(rule.made) - timedelta(1) if cursor.numbering else None
        wanted = Filter(query=terms.words, sender=terms.sender, to=terms.to, subject=terms.subject, since=since)
        if same:
            uids = mailbox.search(folder, replace(wanted, after_uid=cursor.uid))
        else:
            uids = mailbox.search(folder, wanted, COMPARED)
        uids = [uid for uid in uids if uid <= through]
        matches = sorted(mailbox.fetch(folder, uids[-COMPARED:]), key=lambda each: each.id.uid)
        found = {_digest(each): each for each in matches}
        seen = (*(each for each in cursor.seen if each not in found), *found)[-KNOWN:]
        after = Cursor(numbering=numbering, uid=through, seen=seen)
        if not cursor.numbering:
            return News(after)
        new = {key: each for key, each in found.items() if key not in cursor.seen and not self._is_own(each)}
        if len(new) > FEW:
            count = len(new) + len(uids[:-COMPARED])
            lines = [f"{count} emails have come. The newest:", *map(_line, list(new.values())[-LISTED:])]
            return News(after, (Wake(next(iter(new)), "\n".join(lines)),))
        whole = ((key, each) for key, head in new.items() for each in mailbox.fetch(folder, [head.id.uid], whole=True))
        return News(after, tuple(Wake(key, _shown(each)) for key, each in whole))

    def _is_own(self, stored: Stored) -> bool:
        """What the agent sends is from this address, so it can never wake itself."""
        sender, address = stored.letter.sender.lower(), self._settings.address.lower()
        return sender == address or sender.endswith(f"<{address}>")


def _digest(stored: Stored) -> str:
    letter = stored.letter
    marks = (letter.message_id, letter.date, letter.sender, letter.subject, stored.size)
    return hashlib.sha256(ascii(marks).encode()).hexdigest()[:16]


def _line(stored: Stored) -> str:
    return f"{stored.id} | {shorten(stored.letter.sender, 80)} | {shorten(stored.letter.subject, 120)}"


def _shown(stored: Stored) -> str:
    letter = stored.letter
    head = {"Id": str(stored.id), "From": letter.sender, "To": letter.to, "Date": letter.date}
    head |= {"Subject": letter.subject, "Attachments": ", ".join(each.name for each in letter.attachments)}
    lines = [f"{name}: {shorten(text, 500)}" for name, text in head.items() if text]
    return "\n".join([*lines, "", shorten(letter.text, LONGEST_TEXT)])
