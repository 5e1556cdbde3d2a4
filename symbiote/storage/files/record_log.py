"""A record log as one file. An erased line is overwritten with spaces, so that no other moves."""

import json
import os
import secrets
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import accumulate
from pathlib import Path

from symbiote.config.files import Draft, sync_file
from symbiote.storage.files import damaged, jsonl
from symbiote.storage.files.durability import Durability


class FileRecordLog:
    def __init__(self, path: Path, durability: Durability) -> None:
        self.path, self._durability = path, durability
        jsonl.make_folder(path.parent)
        path.with_suffix(".tmp").unlink(missing_ok=True)  # An earlier release's draft, if it was killed.
        if not path.exists():
            durability.check()
            path.touch(0o600)
        with path.open("rb") as file:
            self.identity = str(jsonl.read_header(file.readline(), path).get("name", ""))
        if not self.identity:
            durability.check()
            self.identity = secrets.token_hex(8)
            self._copy(jsonl.header(name=self.identity), {})
            durability.replaced(path)
        self.size = 0
        self._open()
        self._file.seek(0)
        self.start = len(self._file.readline())
        self._mend_end()

    def close(self) -> None:
        self._file.close()

    def append(self, lines: Sequence[bytes]) -> list[int]:
        *keys, end = accumulate((len(line) + 1 for line in lines), initial=self.size)
        if data := b"".join(line + b"\n" for line in lines):
            with jsonl.writing():
                self._durability.check()
                self._file.seek(self.size)
                jsonl.append(self._file.fileno(), self.size, data)
                self._durability.appended(self.path, self.size, data)
        self.size = end
        return keys

    def sync(self) -> None:
        self._durability.sync_blocking(lambda: sync_file(self._file.fileno()))

    def line(self, key: int) -> bytes:
        self._file.seek(key)
        data = self._file.read(1024)
        while b"\n" not in data and (more := self._file.read(len(data))):
            data += more
        return data.partition(b"\n")[0]

    def lines(self, key: int) -> Iterator[tuple[int, bytes]]:
        with self.path.open("rb") as file:
            file.seek(key)
            for line in file:
                yield key, line
                key += len(line)

    def blank(self, key: int) -> None:
        if self._durability.may_mend():
            self._durability.check()
            length = len(self.line(key))
            self._file.seek(key)
            self._file.write(b" " * length)
            self._durability.blanked(self.path, {key: length})

    def set_aside(self, key: int) -> None:
        if self._durability.may_mend():
            damaged.set_aside(self.path, [self.line(key) + b"\n"], self._durability)
            self.blank(key)

    def erase(self, keys: Collection[int], traces: Collection[bytes]) -> None:
        self._durability.check()
        lengths = {key: len(self.line(key)) for key in keys}
        self.close()
        try:
            self._copy(b"", lengths)
            self._durability.blanked(self.path, lengths)
        finally:
            self._open()

        def kept(line: bytes) -> bytes:
            return b"" if any(each in line for each in traces if each) else line

        damaged.rewrite(self.path.with_suffix(jsonl.DAMAGED), kept, self._durability)
        self._durability.sync_blocking()

    def _open(self) -> None:
        self._file = self.path.open("r+b", buffering=0)
        self.size = self._file.seek(0, os.SEEK_END)

    def _mend_end(self) -> None:
        last = next(jsonl.backwards(self.path), b"\n")
        if not last.endswith(b"\n"):
            self._durability.check()
            try:
                json.loads(last)
            except (ValueError, RecursionError):
                self.size = self._file.truncate(self.size - len(last))
            else:
                self._file.seek(self.size)
                self.size += self._file.write(b"\n")
            self._durability.replaced(self.path)

    def _copy(self, header: bytes, blanks: Mapping[int, int]) -> None:
        """Replace the file by a copy with a header before it, or with so many spaces at these keys."""
        with Draft(self.path.parent) as draft:
            draft.file.write(header)
            with self.path.open("rb") as old:
                shutil.copyfileobj(old, draft.file, 1 << 20)
            for key, length in blanks.items():
                draft.file.seek(key)
                draft.file.write(b" " * length)
            draft.commit(self.path)
