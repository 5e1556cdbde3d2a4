"""The mailbox on the IMAP server. All of it blocks, so run it in a thread."""

import re
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from imapclient import IMAPClient
from imapclient.datetime_util import format_criteria_date
from imapclient.exceptions import CapabilityError, LoginError

from symbiote.config.mail import MailSettings
from symbiote.mail.errors import MailError, failure, login_refused
from symbiote.mail.letter import Letter, parse
from symbiote.mail.selection import Filter as Filter
from symbiote.mail.selection import LetterId as LetterId

SECONDS = 30
LARGEST_LETTER = 40 * 2**20
LARGEST_HEADERS = 2**16
WINDOW = 50_000  # imaplib refuses an answer of over a million bytes
HEADERS = "HEADER.FIELDS (FROM TO CC REPLY-TO SUBJECT DATE MESSAGE-ID REFERENCES IN-REPLY-TO)"
SPECIAL = {"sent": "Sent", "drafts": "Drafts", "trash": "Trash", "junk": "Junk", "spam": "Junk", "archive": "Archive"}


@dataclass(frozen=True)
class Folder:
    name: str
    uid_validity: int
    """When it changes, the folder's UIDs mean other letters."""
    uid_next: int
    count: int


@dataclass(frozen=True)
class Stored:
    id: LetterId
    letter: Letter
    unread: bool
    flagged: bool
    size: int

    @property
    def cut(self) -> bool:
        """Even a whole fetch gets only its start."""
        return self.size > LARGEST_LETTER


@contextmanager
def connect(settings: MailSettings) -> Iterator["Mailbox"]:
    """Whatever fails inside is raised as a MailError."""
    server, context = settings.imap_server, ssl.create_default_context()
    try:
        with IMAPClient(server.host, server.port, ssl=server.tls, ssl_context=context, timeout=SECONDS) as client:
            if server.starttls:
                client.starttls(context)
            # LOGIN carries only ASCII, and imaplib does not quote the name.
            if settings.password.isascii() and re.fullmatch(r"[\w.@+-]+", settings.login, re.ASCII):
                client.login(settings.login, settings.password)
            else:
                client.plain_login(settings.login, settings.password)
            yield Mailbox(client)
    except LoginError as error:
        raise login_refused(settings, server, error) from None
    except (IMAPClient.Error, OSError, UnicodeError) as error:
        raise failure(settings, server, error) from None


class Mailbox:
    def __init__(self, client: IMAPClient) -> None:
        self._client = client

    def folders(self) -> list[str]:
        return [name for flags, _, name in self._client.list_folders() if b"\\Noselect" not in flags]

    def find(self, name: str, *, create: bool = False) -> str:
        """The server's name for a folder. "Sent" and its like are found in any language, and made if `create`."""
        if name.upper() == "INBOX":
            return "INBOX"
        folders, special = self.folders(), SPECIAL.get(name.lower())
        if name in folders and not (special and create):
            return name
        if special and (found := self._client.find_special_folder(f"\\{special}".encode())):
            return str(found)
        if special == "Archive" and (found := self._client.find_special_folder(b"\\All")):  # Gmail's archive
            return str(found)
        if found := next((each for each in folders if each.casefold() == name.casefold()), None):
            return str(found)
        if not (special and create):
            raise MailError(f"There is no such folder. The folders are: {', '.join(folders[:100])}.")
        prefix = self._client.namespace().personal[0][0] if self._client.has_capability("NAMESPACE") else ""
        self._client.create_folder(made := f"{prefix}{special}")
        self._client.subscribe_folder(made)
        return made

    def open(self, name: str = "INBOX", *, write: bool = False) -> Folder:
        """`search` and `fetch` work on the folder that was opened last."""
        name = self.find(name)
        state = self._client.select_folder(name, readonly=not write)
        uid_next = state.get(b"UIDNEXT") or max(self._client.search("UID *"), default=0) + 1
        return Folder(name, state[b"UIDVALIDITY"], uid_next, state[b"EXISTS"])

    def search(self, folder: Folder, wanted: Filter, limit: int | None = None) -> list[int]:
        """The UIDs that match, oldest first. With a limit, the newest so many."""
        plain, foreign = _criteria(wanted)
        found: list[int] = []
        for last in range(folder.count, 0, -WINDOW):
            window = f"{max(last - WINDOW + 1, 1)}:{last}"
            uids = set(self._client.search(" ".join([window, *plain])))
            for pair in foreign:
                uids &= set(self._client.search([window, *pair], "UTF-8"))
            # "N:*" matches the last letter even if its UID is below N.
            found = sorted(uid for uid in uids if uid > wanted.after_uid) + found
            if limit and len(found) >= limit:
                return found[-limit:]
        return found

    def fetch(self, folder: Folder, uids: Sequence[int], *, whole: bool = False) -> list[Stored]:
        """Marks nothing as read. Unless `whole`, only the headers. A letter that has gone is left out."""
        section = f"BODY.PEEK[]<0.{LARGEST_LETTER}>" if whole else f"BODY.PEEK[{HEADERS}]<0.{LARGEST_HEADERS}>"
        found = []
        for uid, fields in self._client.fetch(list(uids), ["FLAGS", "RFC822.SIZE", section]).items():
            data = next((value for key, value in fields.items() if key.startswith(b"BODY[")), None) or b""
            flags, letter_id = fields.get(b"FLAGS", ()), LetterId(folder.name, folder.uid_validity, uid)
            size = fields.get(b"RFC822.SIZE", 0)
            found.append(Stored(letter_id, parse(data), b"\\Seen" not in flags, b"\\Flagged" in flags, size))
        return found

    def get(self, letter_id: LetterId, *, whole: bool = False, write: bool = False) -> Stored:
        folder = self.open(letter_id.folder, write=write)
        if folder.uid_validity != letter_id.uid_validity:
            raise MailError("The server has renumbered that folder, so the id is no longer valid. Search again.")
        if not (found := self.fetch(folder, [letter_id.uid], whole=whole)):
            raise MailError("That email has been moved or deleted. Search again.")
        return found[0]

    def flag(self, letter_id: LetterId, flag: str, on: bool) -> None:
        self.get(letter_id, write=True)
        (self._client.add_flags if on else self._client.remove_flags)([letter_id.uid], [flag], silent=True)

    def move(self, letter_id: LetterId, folder: str) -> str:
        self.get(letter_id, write=True)
        target, uids = self.find(folder, create=True), [letter_id.uid]
        try:
            self._client.move(uids, target)
        except CapabilityError:
            self._client.copy(uids, target)
            self._client.delete_messages(uids, silent=True)
            if self._client.has_capability("UIDPLUS"):  # A bare EXPUNGE would take other letters too.
                self._client.uid_expunge(uids)
        return target

    def file(self, folder: str, data: bytes, message_id: str, flags: Sequence[str]) -> str:
        """Put a letter in a special folder, unless it is there already. Returns the folder's name."""
        opened = self.open(self.find(folder, create=True))
        if not self.search(opened, Filter(message_id=message_id), 1):
            self._client.append(opened.name, data, flags)
        return opened.name


def _criteria(wanted: Filter) -> tuple[list[str], list[tuple[str, str]]]:
    """IMAPClient leaves brackets and line breaks unquoted, so ASCII is quoted here. Other text it sends by length."""
    plain, foreign = ["UNDELETED"], []
    texts = [("TEXT", phrase or word) for phrase, word in re.findall(r'"([^"]+)"|(\S+)', wanted.query)]
    texts += [("FROM", wanted.sender), ("TO", wanted.to), ("SUBJECT", wanted.subject)]
    for key, text in [*texts, ("HEADER Message-ID", wanted.message_id)]:
        text = re.sub(r"[\x00-\x1f\x7f]", " ", text).strip()
        if not text.isascii():
            foreign.append((key, text))
        elif text:
            escaped = re.sub(r'["\\]', r"\\\g<0>", text)
            plain.append(f'{key} "{escaped}"')
    if wanted.unread is not None:
        plain.append("UNSEEN" if wanted.unread else "SEEN")
    if wanted.flagged is not None:
        plain.append("FLAGGED" if wanted.flagged else "UNFLAGGED")
    for key, day in ("SINCE", wanted.since), ("BEFORE", wanted.before):
        if day:
            plain.append(f"{key} {format_criteria_date(day).decode()}")
    if wanted.after_uid:
        plain.append(f"UID {wanted.after_uid + 1}:*")
    return plain, foreign
