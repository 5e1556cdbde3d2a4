"""The text that WhatsApp's "Export chat" writes on Android and iOS."""

import re
from collections.abc import Iterator
from datetime import tzinfo
from itertools import islice

from symbiote.core.memory import DateOrder
from symbiote.memory.imports.day_periods import Language
from symbiote.memory.imports.entries import LONGEST_LINE, Entry, Lines, Problem
from symbiote.memory.imports.stamps import INVISIBLE, Stamp, infer, stamp_of

HEAD = 200
VISIBLE = str.maketrans("\u202f\xa0", "  ", INVISIBLE)
SAID = re.compile(r"(.{1,100}?)\s?:(?:\s|$)(.*)")
OPEN_QUOTE = re.compile(r'[^"]*"[^"]*|.*[“„«][^“”»]*')
IOS_NOTICE = "\u200e"
IOS_TAIL = re.compile(r"\u200e(<[^<>]{1,200}>|\w{1,20} (omitted|weggelassen|omitid[oa]|absente?|omess[oa]))$")
EDITED = re.compile(r"<(This message was edited|Diese Nachricht wurde bearbeitet|Se editó este mensaje)\.?>$")
NOT_SAID = re.compile(
    r"<([^<>=]{1,40} [^<>=]{1,60}|[^\x00-\x7f]{2,20})>"  # media left out, in any language
    r"|.{1,200}\.\w{2,5} \((file attached|Datei angehängt|archivo adjunto|fichier joint|arquivo anexado)\)"
    r"|[A-Z]{3}-\d{8}-WA\d+\.\w+ \(.{1,40}\)"
    r"|(image|video|audio|sticker|GIF|document|Contact card) omitted"
    r"|(This message was deleted|You deleted this message|Missed (voice|video) call|null"
    r"|Diese Nachricht wurde gelöscht|Se eliminó este mensaje|Ce message a été supprimé|Mensagem apagada)\.?"
)


def is_chat(lines: Lines) -> bool:
    """A stamp opens one of the first lines, and somebody speaks."""
    head = [item[1] for item in islice(lines, HEAD) if not isinstance(item, Problem) and item[1].strip()]
    stamps = [stamp_of(line) for line in head]
    return any(stamps[:3]) and any(stamp and SAID.match(stamp.rest) for stamp in stamps)


def read(lines: Lines, zone: tzinfo, order: DateOrder | None) -> Iterator[Entry | Problem]:
    # The whole file is read once even when the order is given, so that a damaged archive adds nothing.
    stamps = (stamp for item in lines if not isinstance(item, Problem) and (stamp := stamp_of(item[1])))
    return _entries(lines, zone, *infer(stamps, order))


def _entries(lines: Lines, zone: tzinfo, order: DateOrder, language: Language) -> Iterator[Entry | Problem]:
    for item in _messages(lines):
        if isinstance(item, Problem):
            yield item
            continue
        number, stamp, more = item
        said = SAID.match(stamp.rest)
        if not said or OPEN_QUOTE.fullmatch(said[1]):  # a notice, whose colon may be part of a group's name
            continue
        if text := _words(said[2], more, ios=bool(stamp.match["bracket"])):
            if at := stamp.moment(order, language, zone):
                yield Entry(text=text, speaker=said[1].translate(VISIBLE).strip("~ "), at=at)
            else:
                yield Problem(number, f"{stamp.match[0].strip(' -')} is no date and time in the order {order}")


def _messages(lines: Lines) -> Iterator[tuple[int, Stamp, list[str]] | Problem]:
    """Each stamped line, with the lines that continue it."""
    message: tuple[int, Stamp, list[str]] | None = None
    size = 0
    for item in lines:
        if isinstance(item, Problem):
            yield item
            continue
        number, line = item[0], item[1].rstrip()
        if stamp := stamp_of(line):
            if message:
                yield message
            message, size = (number, stamp, []), 0
        elif message and (size := size + len(line) + 1) <= LONGEST_LINE:
            message[2].append(line)
        elif message:
            yield Problem(number, f"its message is longer than the limit of {LONGEST_LINE:,} characters")
        elif line.strip():
            yield Problem(number, "it comes before the first message and has no date")
    if message:
        yield message


def _words(first: str, more: list[str], *, ios: bool) -> str:
    if (ios and first.startswith(IOS_NOTICE)) or NOT_SAID.fullmatch(first.translate(VISIBLE).strip()):
        first = ""
    text = IOS_TAIL.sub("", "\n".join([first, *more]).strip())
    return EDITED.sub("", text.translate(VISIBLE)).strip()
