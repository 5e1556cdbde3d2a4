"""Builds a letter. Nothing that it is given can become a header of its own."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import EmailPolicy
from email.utils import formatdate, make_msgid
from typing import TYPE_CHECKING

from symbiote.config.mail import ADDRESS, MailSettings
from symbiote.core.channels import File
from symbiote.core.text import shorten, well_formed
from symbiote.mail.errors import MailError

if TYPE_CHECKING:
    from symbiote.mail.letter import Letter

MOST_RECIPIENTS, MOST_REFERENCES = 50, 20
_ENTRY = re.compile(r'(?:"[^"]*"|[^,;])+')
_NAMED = re.compile(r'"?([^<>@"]*)"? *<([^<>]*)>')
# An encoded word is decoded when it is set, and could hold a line break or text that the owner was not shown.
_UNFIT = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]|=\?.*\?=")


@dataclass(frozen=True)
class Composed:
    message_id: str
    recipients: tuple[str, ...]
    data: bytes


class _Policy(EmailPolicy):
    def fold_binary(self, name: str, value: str) -> bytes:
        """The standard policy encodes an id that is longer than a line, which breaks the thread."""
        if name in ("In-Reply-To", "References"):
            return f"{name}: {f'{self.linesep} '.join(value.split())}{self.linesep}".encode()
        return super().fold_binary(name, value)


def one_line(what: str, text: str) -> str:
    if _UNFIT.search(text):
        raise MailError(f"The {what} must be one line of plain text, with no control character or encoded word.")
    return text


def addresses(entries: str | Sequence[str]) -> list[Address]:
    """Each is `a@example.org` or `Name <a@example.org>`. A name may not look like an address."""
    found = []
    text = one_line("list of recipients", entries if isinstance(entries, str) else ",".join(entries))
    for entry in filter(None, map(str.strip, _ENTRY.findall(text))):
        name, address = named.groups() if (named := _NAMED.fullmatch(entry)) else ("", entry)
        if not ADDRESS.fullmatch(address):
            raise MailError(f"{shorten(entry, 100)} is not an address in ASCII, such as sam@example.org.")
        user, _, domain = address.partition("@")
        found.append(Address(name.strip(), user, domain))
    if len(found) > MOST_RECIPIENTS:
        raise MailError(f"Name at most {MOST_RECIPIENTS} recipients.")
    return found


def compose(
    settings: MailSettings,
    to: Sequence[Address],
    cc: Sequence[Address],
    subject: str,
    body: str,
    files: Sequence[File],
    answered: "Letter | None",
) -> Composed:
    user, _, domain = settings.address.partition("@")
    message, message_id = EmailMessage(_Policy(linesep="\r\n", cte_type="7bit")), make_msgid(domain=domain)
    headers = {
        "From": Address(settings.name, user, domain),
        "To": to,
        "Cc": cc,
        "Subject": one_line("subject", subject),
        "Date": formatdate(usegmt=True),
        "Message-ID": message_id,
    }
    if answered and answered.message_id:
        earlier = answered.references
        headers["In-Reply-To"] = answered.message_id
        headers["References"] = " ".join([*earlier[:1], *earlier[1:][-MOST_REFERENCES:], answered.message_id])
    for name, value in headers.items():
        if value:
            message[name] = value
    message.set_content(well_formed(body))
    for file in files:
        # A message/ type may not be sent in base64.
        main, _, sub = ("application/octet-stream" if file.mime.startswith("message/") else file.mime).partition("/")
        message.add_attachment(file.data, maintype=main, subtype=sub, filename=one_line("file's name", file.name))
    return Composed(message_id, tuple(dict.fromkeys(each.addr_spec for each in (*to, *cc))), message.as_bytes())
