"""What the layers above may ask of storage.

A write returns at once, and every later read sees it. It is durable once `sync` has returned, so await that before
acknowledging a message or starting an effect. That is where a back end commits, in groups if it likes, and where one
that no longer owns the home refuses. A failure is a StorageError. Write from the event loop; read from any thread.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from math import inf
from typing import Protocol, TypeVar

from symbiote.core.events import Event
from symbiote.core.json_text import Sieve
from symbiote.core.redact import Redactor
from symbiote.storage.local import LocalFiles

E = TypeVar("E", bound=Event)


@dataclass
class Row(Event, name="row"):
    """Subclass it for each kind of row. The class must be imported before its table is read."""

    key: str


@dataclass
class Removed(Row, name="row.removed"):
    """Put it to remove a row in the same step as other changes."""

    table: str
    """The name of the row's kind."""


R = TypeVar("R", bound=Row)


class Log(Protocol):
    """Events in the order in which they were appended. It exists from its first event on."""

    name: str
    redact: Redactor
    seq: int
    """The number of the last event, once the log has been loaded, rewritten or appended to."""
    archived: bool

    def modified(self) -> float:
        """When it was last appended to; 0 if it does not exist."""

    def append(self, *events: E) -> list[E]:
        """Write all or none, and return them as stored: numbered, dated and redacted. The log leaves the archive."""

    async def sync(self, flush: bool = True) -> None:
        """Without `flush`, a power cut may still lose the events. A back end that cannot take them says so anyway."""

    def load(self) -> list[Event]:
        """Every event, for the log's writer. A torn end is dropped, and damaged lines are set aside."""

    def forwards(self, sieve: Sieve | None = None) -> Iterator[Event]:
        """The readable events that pass the sieve, oldest first. It changes nothing, so any process may call it."""

    def backwards(self) -> Iterator[Event]:
        """Newest first, at a cost that follows what is taken and not the log's length."""

    def since(self, seq: int) -> list[Event]: ...

    def may_hold(self, sieve: Sieve) -> bool:
        """Whether any stretch of whole events passes. Nothing is parsed."""

    def save_snapshot(self, data: bytes) -> None:
        """Keep what was derived from the events so far. It may be lost, and a rewrite or a deletion removes it."""

    def load_snapshot(self) -> tuple[bytes, list[Event]] | None:
        """In place of `load`: the snapshot and the events after it, unless those before it have changed."""

    async def rewrite(self, change: Callable[[Event], Event | None]) -> bool:
        """Replace each event by what `change` returns, or drop it for None, in one durable step. True if any changed.

        `change` sees each event once, in order, and must not alter it in place. It runs in a thread, and last on the
        loop for what was appended meanwhile. Nothing else runs between that and the return, so a state that it built
        is current. Events keep their numbers, no number is used again, and `modified` stays.
        """

    def archive(self) -> None:
        """Leave it out of `Storage.logs(archived=False)` until the next append."""

    def delete(self) -> None:
        """With its snapshot and its damaged lines."""


class Table(Protocol):
    """Small keyed rows of one or more kinds, held in memory from the first use."""

    redact: Redactor

    def rows(self, kind: type[R]) -> dict[str, R]:
        """By key, oldest first. Change them only through `put` and `remove`."""

    def peek(self, kind: type[R]) -> dict[str, R]:
        """The rows as stored now. It changes nothing, so any process may call it."""

    def put(self, *rows: Row) -> None:
        """All or none."""

    def remove(self, kind: type[Row], *keys: str) -> None: ...

    async def sync(self) -> None: ...

    async def purge(self) -> None:
        """Leave no trace of the rows that have been removed or replaced. The work is done off the event loop."""

    def tidy(self) -> None:
        """Like `purge`, but at once and only if there is room. It suits a small table."""


class Blobs(Protocol):
    """Bytes, stored once under their SHA-256."""

    async def put(self, data: bytes) -> str:
        """Returns the name once the bytes are durable."""

    def get(self, name: str) -> bytes | None: ...

    def names(self) -> list[str]: ...

    def remove(self, names: Collection[str], put_before: float = inf) -> None:
        """One that has been put again since `put_before` has a new user, and stays."""


class RecordLog(Protocol):
    """A log of JSON lines that an index points into. A line's key is its offset, and never changes.

    Its calls block, and one thread uses it at a time. The caller redacts.
    """

    identity: str
    """Tells this log from any other that an index may have followed."""
    start: int
    size: int
    """The first key, and the next."""

    def append(self, lines: Sequence[bytes]) -> list[int]:
        """Write all or none, and return their keys."""

    def sync(self) -> None: ...

    def line(self, key: int) -> bytes: ...

    def lines(self, key: int) -> Iterator[tuple[int, bytes]]:
        """From this key on, each with its line end. An erased one is blank."""

    def blank(self, key: int) -> None:
        """Erase one line cheaply. A crash may leave part of it."""

    def set_aside(self, key: int) -> None:
        """Move a line that cannot be read to the damaged ones."""

    def erase(self, keys: Collection[int], traces: Collection[bytes]) -> None:
        """Blank these lines in one durable step, and drop the damaged lines that hold one of the traces."""

    def close(self) -> None: ...


class Storage(Protocol):
    """Opens stores by name: lower-case letters, digits and `._-`, with `/` after a folder, as in `myplugin/seen`."""

    redact: Redactor
    local: LocalFiles

    def claim(self) -> object:
        """Become the one writer, with all that is stored at hand. It blocks. Call it before any store is opened."""

    async def start(self) -> None:
        """The daemon calls it before it writes."""

    async def close(self) -> None: ...

    def log(self, name: str) -> Log:
        """All who hold a log of one name hold the same object. So it is with tables."""

    def logs(self, folder: str, *, starting: str = "", archived: bool = True) -> list[Log]:
        """Those that exist directly in a folder, sorted by name."""

    async def holding(self, folder: str, needles: Collection[bytes]) -> dict[str, set[bytes]]:
        """Which of a folder's logs hold which needles, by name. It decodes nothing, and works off the event loop.

        `codec.as_stored` makes a needle of a text.
        """

    def table(self, name: str) -> Table: ...

    def blobs(self, name: str) -> Blobs: ...

    def record_log(self, name: str) -> RecordLog:
        """For its one writer, who closes it. It blocks."""

    def record_lines(self, name: str) -> Iterator[bytes]:
        """A record log's lines, oldest first. It changes nothing, so any process may call it."""

    def damaged(self, folder: str) -> list[str]:
        """Where the owner finds the lines that were set aside from a folder's logs."""

    async def rewrite_damaged(self, change: Callable[[bytes], bytes]) -> None:
        """Replace each damaged line of every store by what `change` returns. An empty one is dropped."""
