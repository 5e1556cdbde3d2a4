"""Turns the bytes of a letter into text, however badly they were written."""

import mimetypes
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from email import message_from_bytes
from email.errors import HeaderParseError
from email.header import decode_header
from email.message import Message
from email.policy import Compat32
from email.utils import getaddresses
from typing import Any

from w3lib.encoding import html_to_unicode, resolve_encoding

from symbiote.mail.markup import visible_text

LONGEST_HEADER = 8000
LONGEST_TEXT = 500_000
MOST_PARTS = 200


@dataclass(frozen=True)
class Attachment:
    name: str
    """As the sender wrote it, which is not safe in a path."""
    mime: str
    data: bytes


@dataclass(frozen=True)
class Letter:
    sender: str
    to: str
    cc: str
    subject: str
    date: str
    message_id: str
    references: tuple[str, ...]
    reply_to: tuple[str, ...]
    """The bare addresses to which an answer should go."""
    text: str
    attachments: tuple[Attachment, ...]


class _Lenient(Compat32):
    """The standard policies raise on some malformed headers, and lose the bytes of raw 8-bit ones."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        line = re.sub(r"[\r\n]", "", value[:LONGEST_HEADER])
        return line if line.isascii() else _decode(line.encode("utf-8", "surrogateescape"), None)


def parse(data: bytes) -> Letter:
    """Takes a whole letter, or only its headers."""
    texts, attachments = list[str](), list[Attachment]()
    try:
        message = message_from_bytes(data, policy=_Lenient())
        for _, found in zip(range(MOST_PARTS), _contents(message), strict=False):
            if isinstance(found, str):
                texts.append(found.strip())
            else:
                attachments.append(found)
    except (RecursionError, ValueError, TypeError):
        message = Message(_Lenient())
        for name, value in re.findall(r"(?mi)^(from|subject|date): *(.*)", _decode(data[:LONGEST_HEADER], None)):
            message[name] = value
        texts.append("[The email is too malformed to be read.]")
    return Letter(
        sender=_words(message.get("From", "")),
        to=_words(message.get("To", "")),
        cc=_words(message.get("Cc", "")),
        subject=_words(message.get("Subject", "")),
        date=_words(message.get("Date", "")),
        message_id=next(iter(_ids(message.get("Message-ID", ""))), ""),
        references=_ids(message.get("References") or message.get("In-Reply-To", "")),
        reply_to=_addresses(message.get("Reply-To", "")) or _addresses(message.get("From", "")),
        text="\n\n".join(filter(None, texts))[:LONGEST_TEXT],
        attachments=tuple(attachments),
    )


def _contents(part: Message) -> Iterator[str | Attachment]:
    kind = part.get_content_type()
    if part.is_multipart():
        children: Any = part.get_payload()
        if kind == "multipart/alternative":
            yield from _best([list(_contents(child)) for child in children[:MOST_PARTS]])
            return
        for child in children:
            if kind == "message/rfc822":
                lines = [f"{name}: {_words(child.get(name, ''))}" for name in ("From", "To", "Date", "Subject")]
                yield "\n".join(["--- Forwarded email ---", *lines])
            yield from _contents(child)
        return
    data: Any = part.get_payload(decode=True) or b""
    name = _words(part.get_filename() or "")
    readable = kind in ("text/plain", "text/html") or kind.startswith("multipart/")  # One that lacks its boundary.
    if readable and not name and part.get_content_disposition() != "attachment":
        text = _decode(data, part.get_content_charset()).replace("\r\n", "\n")
        yield visible_text(text) if kind == "text/html" else text
    elif data or name:
        yield Attachment(name or f"attachment{mimetypes.guess_extension(kind) or ''}", kind, data)


def _best(versions: list[list[str | Attachment]]) -> Iterator[str | Attachment]:
    """The last version that has text is the one which mail programs show. Any version may hold attachments."""
    texts = [[each for each in version if isinstance(each, str) and each.strip()] for version in versions]
    yield from next(filter(None, reversed(texts)), [])
    yield from (each for version in versions for each in version if isinstance(each, Attachment))


def _decode(data: bytes, charset: str | None) -> str:
    """A label of ASCII is what programs write by default, so it says nothing."""
    declared = resolve_encoding(charset) if charset and charset not in ("ascii", "us-ascii") else None
    if declared == "utf-8" and data.decode(errors="ignore").isascii():  # Not one character bears the label out.
        declared = None
    return html_to_unicode(declared and f"text/plain; charset={charset}", data)[1]


def _words(header: str) -> str:
    """One line. `decode_header` would mangle raw text that stands beside encoded words, so it gets only those."""

    def decoded(run: re.Match[str]) -> str:
        with suppress(HeaderParseError, ValueError):
            pieces = decode_header(run[0])
            return "".join(text if isinstance(text, str) else _decode(text, charset) for text, charset in pieces)
        return run[0]

    word = r"=\?[!->@-~]+\?[bBqQ]\?[ ->@-~]*\?="
    return " ".join(re.sub(rf"{word}(\s*{word})*", decoded, header).split())


def _ids(header: str) -> tuple[str, ...]:
    return tuple(each for each in re.findall(r"<[!-;=?-~]{1,250}>", header) if "=?" not in each)


def _addresses(header: str) -> tuple[str, ...]:
    with suppress(RecursionError):
        return tuple(address for _, address in getaddresses([header]) if "@" in address)
    return ()
