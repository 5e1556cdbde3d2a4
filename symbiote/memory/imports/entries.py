"""What every format reads, and what it makes of it."""

import hashlib
import io
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

from symbiote.core.errors import Invalid
from symbiote.core.text import shorten, well_formed

LONGEST_LINE = 1_000_000
LONGEST_TYPED = 2000
"""A longer message is taken for a pasted document, whose "I" is not its sender."""
MOST_PROBLEMS = 100
NOT_UTF8 = "it is not UTF-8 text; save the file again with the encoding UTF-8"
UNDECODED = re.compile("[\udc80-\udcff]")
NOT_TEXT = re.compile("[\x00\udc80-\udcff]")


@dataclass(frozen=True, kw_only=True)
class Entry:
    """What a file says about one message or passage. None of it is trusted yet."""

    text: str
    id: str = ""
    speaker: str = ""
    at: float | None = None
    conversation: str | None = ""
    """Empty for the file's own; None if it has no neighbours."""
    source: str = ""
    audience: str = ""
    by_agent: bool = False
    by_owner: bool = False
    untrusted: bool = False
    title: str = ""
    """Of the note that it is a passage of."""


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:20]


def exported_message(
    text: str, speaker: str, at: float | None, chat: tuple[str, object], by_owner: bool = False, untrusted: bool = False
) -> Iterator[Entry]:
    """Nothing if it has no text. `chat` is the service and its id there, so a later export carries the chat on."""
    if UNDECODED.search(text + speaker):
        raise Invalid(NOT_UTF8)
    if text := well_formed(text).strip():
        yield Entry(
            text=text,
            speaker=shorten(well_formed(speaker), 200),
            at=at,
            conversation=f"import/{digest(*chat)[:12]}/{chat[0]}",
            by_owner=by_owner and len(text) <= LONGEST_TYPED,
            untrusted=untrusted,
        )


@dataclass(frozen=True)
class Problem:
    line: int
    cause: str


@dataclass
class ImportReport:
    added: int = 0
    skipped: int = 0
    """Those that memory held already."""
    bad: int = 0
    problems: list[str] = field(default_factory=list)
    """The first bad lines, each as `line N: cause`."""

    def note(self, problem: Problem) -> None:
        self.bad += 1
        if self.bad <= MOST_PROBLEMS:
            self.problems.append(f"line {problem.line}: {problem.cause}")


class Lines:
    """A file's numbered lines, from the top each time. No more than one is held at once."""

    def __init__(self, file: IO[bytes], size: int) -> None:
        self._file, self._size = file, size
        self._text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="surrogateescape")

    def __iter__(self) -> Iterator[tuple[int, str] | Problem]:
        self._text.seek(0)
        for number, line in enumerate(iter(self._read, ""), 1):
            if len(line.removesuffix("\n")) > LONGEST_LINE:
                while line and not line.endswith("\n"):
                    line = self._read()
                yield Problem(number, f"it is longer than the limit of {LONGEST_LINE:,} characters")
            elif NOT_TEXT.search(line):
                yield Problem(number, NOT_UTF8)
            else:
                yield number, line.removesuffix("\n")

    def from_top(self) -> IO[str]:
        self._text.seek(0)
        return self._text

    def _read(self) -> str:
        return self._text.readline(LONGEST_LINE + 1)

    def share_read(self) -> float:
        return min(1.0, self._file.tell() / max(1, self._size))

    def release(self) -> None:
        """Leave the file open for whoever opened it."""
        self._text.detach()
