"""Reading what another program sends: a body of limited size, lines, and server-sent events."""

from collections.abc import AsyncIterable, AsyncIterator, Iterator
from typing import NamedTuple


async def bounded(chunks: AsyncIterable[bytes], limit: int, too_large: Exception) -> AsyncIterator[bytes]:
    """Pass the chunks on, and raise `too_large` as soon as they come to more than `limit` bytes."""
    size = 0
    async for chunk in chunks:
        size += len(chunk)
        if size > limit:
            raise too_large
        yield chunk


async def read_bounded(chunks: AsyncIterable[bytes], limit: int, too_large: Exception) -> bytes:
    return b"".join([chunk async for chunk in bounded(chunks, limit, too_large)])


class LineParser:
    """Splits at line feeds alone. HTTP clients' own also split at U+2028, which JSON may hold."""

    def __init__(self) -> None:
        self._pending: list[bytes] = []

    def feed(self, chunk: bytes) -> list[bytes]:
        *lines, rest = chunk.split(b"\n")
        if lines and self._pending:
            lines[0], self._pending = b"".join([*self._pending, lines[0]]), []
        if rest:
            self._pending.append(rest)
        return lines


class ServerEvent(NamedTuple):
    name: str
    data: bytes


class EventParser:
    """Each `data:` line is an event at once, since some model servers leave out the blank line after it."""

    def __init__(self) -> None:
        self._name = ""
        self._lines = LineParser()

    def feed(self, chunk: bytes) -> Iterator[ServerEvent]:
        """The events that this chunk completes. It may end anywhere."""
        for line in self._lines.feed(chunk):
            field, _, value = line.partition(b":")
            if field == b"data" and (data := value.strip()):
                yield ServerEvent(self._name, data)
            elif field == b"event":
                self._name = value.strip().decode(errors="replace")
            elif not line.strip():
                self._name = ""
