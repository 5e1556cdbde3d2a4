"""An append-only file of events that opens whatever happened to it."""

import asyncio
import io
import logging
import os
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from symbiote.config.files import Draft, replace_file, sync_file, sync_folder
from symbiote.core.errors import StorageError
from symbiote.core.events import Accepted, Event
from symbiote.core.json_text import Sieve, passes
from symbiote.core.redact import Redactor
from symbiote.storage.codec import decode, encode
from symbiote.storage.files import damaged, jsonl
from symbiote.storage.files.durability import Durability
from symbiote.storage.files.open_files import OpenFile, open_private
from symbiote.storage.interface import E
from symbiote.storage.local import LocalFiles

log = logging.getLogger(__name__)

ARCHIVE = "archive"
HEADER = jsonl.header()
HEADER_ROOM = 48  # A rewrite knows its header last.
STRETCH = 2**17  # bytes; so few that a thread which sifts them does not hold up the event loop
Change = Callable[[Event], Event | None]


@lru_cache
def archive_of(state: Path, folder: str) -> Path:
    return state / ARCHIVE if folder == "sessions" else state / ARCHIVE / folder


@dataclass
class _Scan:
    """One pass over a file's lines, and what it found beside the events."""

    path: Path
    seq: int = 0
    intact: bool = False
    damaged: list[bytes] = field(default_factory=list)

    def events(self, data: bytes) -> Iterator[tuple[Event, bytes]]:
        lines = io.BytesIO(data)
        header = jsonl.read_header(lines.readline(), self.path)
        if not header:
            lines.seek(0)
        if isinstance(header.get("seq"), int):
            self.seq = header["seq"]
        self.intact = bool(header) and data.endswith(b"\n")
        for line in lines:
            try:
                event = decode(line)
            except ValueError:
                if line.strip() and line.endswith(b"\n"):  # With no line end it is a torn write, never acknowledged.
                    self.damaged.append(line)
                continue
            self.seq = max(self.seq, event.seq)
            yield event, line if line.endswith(b"\n") else line + b"\n"


class FileLog:
    def __init__(self, state: Path, name: str, redact: Redactor, durability: Durability | None = None) -> None:
        self.name, self.redact, self.seq = name, redact, 0
        self._state, self.durability = state, durability or Durability(state)
        folder, _, stem = name.rpartition("/")
        self._in_archive = archive_of(state, folder) / f"{stem}{jsonl.SUFFIX}"
        self.archived = self._in_archive.exists()
        self._loaded = self._name_synced = self._accepting = False
        self._file, self._rewriting = OpenFile(), asyncio.Lock()
        self._meanwhile: list[tuple[Event, bytes]] | None = None
        """What has been appended during a rewrite. None also tells a rewrite that the file is no longer its own."""

    @property
    def path(self) -> Path:
        return self._in_archive if self.archived else self._in_use

    def modified(self) -> float:
        try:
            return self.path.stat().st_mtime
        except FileNotFoundError:
            return 0

    def append(self, *events: E) -> list[E]:
        with jsonl.writing():
            self.durability.check(events)
            if not self._loaded:
                self.load()
            now, encoded = round(time.time() * 1000) / 1000, []
            for seq, event in enumerate(events, self.seq + 1):
                event.seq, event.at = seq, now
                encoded.append(encode(event, self.redact))
            if self.archived:
                self._move(archived=False)
            path = self.path
            if not self.seq:
                jsonl.make_folder(path.parent)
            descriptor = self._file.descriptor(path)
            try:
                start = os.lseek(descriptor, 0, os.SEEK_END)
                data = (b"" if start else HEADER) + b"".join([line for _, line in encoded])
                jsonl.append(descriptor, start, data)
            finally:
                self._file.release()
            self.durability.appended(path, start, data)
        self._accepting = self._accepting or Accepted in map(type, events)
        self.seq += len(events)
        if self._meanwhile is not None:
            self._meanwhile += encoded
        return [event for event, _ in encoded]

    async def sync(self, flush: bool = True) -> None:
        # A turn waits out an outage, but whoever has just sent a message is told of it.
        accepting, self._accepting = self._accepting, False
        await self.make_durable(patient=not accepting, flush=flush)

    async def make_durable(self, patient: bool, flush: bool = True) -> None:
        with jsonl.writing():
            await self.durability.sync(self._sync if flush else None, patient)

    def load(self) -> list[Event]:
        self.archived = self._in_archive.exists()
        scan, data = _Scan(self.path), self.read()
        found = list(scan.events(data))
        if data and (scan.damaged or not scan.intact) and self.durability.may_mend():
            with jsonl.writing():
                self.durability.check()
                damaged.set_aside(self.path, scan.damaged, self.durability)
                head = _header(scan.seq, found[-1][0].seq if found else 0)
                self._file.close()
                replace_file(self.path, head + b"".join(line for _, line in found))
                self.durability.replaced(self.path)
        self.seq, self._loaded = scan.seq, True
        return [event for event, _ in found]

    def read(self) -> bytes:
        """The whole file, also if the event loop moves it just now."""
        for path in self.path, self._in_archive, self._in_use, self._in_archive:
            with suppress(FileNotFoundError):
                return path.read_bytes()
        return b""

    def forwards(self, sieve: Sieve | None = None) -> Iterator[Event]:
        lines = jsonl.forwards(self.path)
        return _readable((line for line in lines if passes(line, sieve)) if sieve else lines)

    def backwards(self) -> Iterator[Event]:
        return _readable(jsonl.backwards(self.path))

    def since(self, seq: int) -> list[Event]:
        return list(takewhile(lambda event: event.seq > seq, self.backwards()))[::-1]

    def may_hold(self, sieve: Sieve) -> bool:
        data = io.BytesIO(self.read())
        while stretch := data.read(STRETCH) + data.readline():
            if passes(stretch, sieve):
                return True
        return False

    def save_snapshot(self, data: bytes) -> None:
        try:
            covered = self.read()
            jsonl.make_folder(self._snapshot.parent)
            # In place and unsynced, since the checksum shows a torn one.
            checksum = zlib.crc32(data, zlib.crc32(covered))
            self._snapshot.write_bytes(b"%d %d %d\n" % (self.seq, len(covered), checksum) + data)
        except OSError as error:
            log.warning("%s was not written: %s", self._snapshot, error.strerror)

    def load_snapshot(self) -> tuple[bytes, list[Event]] | None:
        with suppress(OSError, ValueError):
            head, _, data = self._snapshot.read_bytes().partition(b"\n")
            seq, size, checksum = map(int, head.split())
            lines = self.read()
            if zlib.crc32(data, zlib.crc32(memoryview(lines)[:size])) == checksum and lines.endswith(b"\n"):
                events = [decode(line) for line in io.BytesIO(lines[size:])]
                self.seq, self._loaded = max([seq, *(event.seq for event in events)]), True
                return data, events
        return None

    async def rewrite(self, change: Change) -> bool:
        async with self._rewriting:
            if not self.path.exists():
                return False
            scan, changed = _Scan(self.path), False

            def changed_lines(found: Iterable[tuple[Event, bytes]]) -> Iterator[bytes]:
                nonlocal changed
                for event, line in found:
                    scan.seq = max(scan.seq, event.seq)
                    if (new := change(event)) == event:
                        yield line
                        continue
                    changed = True
                    if new is not None:
                        new.seq, new.at = event.seq, event.at
                        yield encode(new, self.redact)[1]

            def write(old: BinaryIO, size: int, draft: Draft) -> None:
                with old:
                    data = old.read(size)
                draft.file.write(b" " * HEADER_ROOM + b"\n")
                draft.file.writelines(changed_lines(scan.events(data)))
                if changed:
                    draft.sync()

            with jsonl.writing(), self.path.open("rb") as old, Draft(self.path.parent) as draft:
                size = os.fstat(old.fileno()).st_size
                meanwhile = await self._in_thread(lambda: write(old, size, draft))
                if meanwhile is None:
                    return False
                draft.file.writelines(changed_lines(meanwhile))
                self.seq = max(self.seq, scan.seq)
                if changed or scan.damaged or not scan.intact:
                    draft.file.seek(0)
                    draft.file.write(jsonl.header(seq=scan.seq).rstrip())
                    damaged.set_aside(self.path, scan.damaged, self.durability)
                    self._commit(draft)
                    # Nothing may run before the return. If an outage begins just now, the caller must still learn
                    # of the change, which is committed before any later one.
                    with suppress(StorageError):
                        self.durability.sync_blocking()
            return changed

    def replace(self, events: Iterable[Event]) -> None:
        """Make these the whole log, at once."""
        with jsonl.writing(), Draft(self.path.parent) as draft:
            self._write(events, draft)
            self._commit(draft)
        self._meanwhile = None

    async def replace_off_loop(self, current: Callable[[], list[Event]]) -> None:
        """Make what `current` returns the whole log, but for what is appended meanwhile."""
        async with self._rewriting:
            events = current()
            with jsonl.writing(), Draft(self.path.parent) as draft:
                meanwhile = await self._in_thread(lambda: self._write(events, draft))
                if meanwhile is not None:
                    draft.file.writelines(line for _, line in meanwhile)
                    self._commit(draft)

    def archive(self) -> None:
        with jsonl.writing():
            self.durability.check()
            self._move(archived=True)

    def delete(self) -> None:
        with jsonl.writing():
            self.durability.check()
            self._file.close()
            self._snapshot.unlink(missing_ok=True)
            for path in *(each.with_suffix(jsonl.DAMAGED) for each in (self._in_use, self._in_archive)), self.path:
                path.unlink(missing_ok=True)
                self.durability.replaced(path)
        self.seq, self.archived, self._name_synced, self._meanwhile = 0, False, False, None

    @cached_property
    def _in_use(self) -> Path:
        """Made late, since most of the logs in a list of chats are archived."""
        return self._state / f"{self.name}{jsonl.SUFFIX}"

    @property
    def _snapshot(self) -> Path:
        return LocalFiles(self._state).derived(f"{self.name}.pickle")

    async def _in_thread(self, work: Callable[[], None]) -> list[tuple[Event, bytes]] | None:
        """Returns what was appended during the work, or None if the log was deleted or replaced."""
        self._meanwhile = []
        try:
            await asyncio.to_thread(work)
            return self._meanwhile
        finally:
            self._meanwhile = None

    def _write(self, events: Iterable[Event], draft: Draft) -> None:
        draft.file.write(HEADER)
        draft.file.writelines(encode(event, self.redact)[1] for event in events)
        draft.sync()

    def _commit(self, draft: Draft) -> None:
        self.durability.check()
        self._file.close()
        self._snapshot.unlink(missing_ok=True)
        draft.commit(self.path.resolve(), modified=self.modified())
        self.durability.replaced(self.path)

    def _move(self, archived: bool) -> None:
        if archived != self.archived and self.path.exists():
            target = self._in_archive if archived else self._in_use
            jsonl.make_folder(target.parent)
            self._file.close()
            self.path.replace(target)
            self.durability.moved(self.path, target)
            self.archived = archived

    def _sync(self) -> None:
        try:
            descriptor = open_private(self.path)
        except FileNotFoundError:
            if self.seq:
                raise
            return  # It was deleted meanwhile.
        try:
            sync_file(descriptor)
        finally:
            os.close(descriptor)
        if not self._name_synced:
            sync_folder(self.path.parent)
            self._name_synced = True


def _header(seq: int, last_kept: int) -> bytes:
    """It states the highest number given out, where the events may no longer show it."""
    return jsonl.header(seq=seq) if seq > last_kept else HEADER


def _readable(lines: Iterable[bytes]) -> Iterator[Event]:
    for line in lines:
        try:
            event = decode(line)
        except ValueError:
            continue
        yield event
