"""Picks the reader for a file. Those with many patterns are imported on first use, so that the daemon starts sooner."""

import lzma
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import tzinfo
from pathlib import PurePath
from typing import IO

from symbiote.core.errors import Invalid
from symbiote.core.memory import DateOrder
from symbiote.memory.imports import exports, jsonl
from symbiote.memory.imports.entries import Entry, Lines, Problem

JSONL = (".jsonl", ".ndjson")
SUFFIXES = (*JSONL, ".json", ".md", ".markdown", ".txt", ".zip")
LARGEST_FILE = 1024 * 2**20
UNREADABLE_ZIP = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError, OSError)
TOO_LARGE = f"it is larger than the limit of {LARGEST_FILE // 2**20:,} MB. Split it, or export the chat without media."
Opened = tuple[Callable[[], float], Iterator[Entry | Problem]]
"""Tells the share that has been read; and what the file holds."""


def is_importable(name: str) -> bool:
    """For a file in a folder. An export holds many JSON files, of which only some are conversations."""
    path = PurePath(name)
    if path.suffix.lower() == ".json":
        return bool(exports.FILE_NAME.fullmatch(path.name))
    return path.suffix.lower() in SUFFIXES


def suffix_of(name: str) -> str:
    suffix = PurePath(name).suffix.lower()
    if suffix not in SUFFIXES:
        raise Invalid(f"only files that end in {', '.join(SUFFIXES)} can be imported.")
    return suffix


def open_entries(stack: ExitStack, name: str, file: IO[bytes], zone: tzinfo, order: DateOrder | None) -> Opened:
    from symbiote.memory.imports import notes, whatsapp

    suffix, size = suffix_of(name), file.seek(0, os.SEEK_END)
    if size > LARGEST_FILE:
        raise Invalid(TOO_LARGE)
    if suffix == ".zip":
        with _unzipping():
            archive = stack.enter_context(zipfile.ZipFile(file))
            return _zipped_chat(stack, archive, zone, order) or _zipped_export(archive, zone)
    lines = Lines(file, size)
    stack.callback(lines.release)
    if suffix in JSONL:
        return lines.share_read, jsonl.read(lines, zone)
    if suffix == ".json":
        return lines.share_read, exports.read(lines, zone)
    if suffix == ".txt" and whatsapp.is_chat(lines):
        return lines.share_read, whatsapp.read(lines, zone, order)
    return lines.share_read, notes.read(lines, name, zone, order)


@contextmanager
def _unzipping() -> Iterator[None]:
    try:
        yield
    except UNREADABLE_ZIP as error:
        raise Invalid(f"it cannot be read as a zip file: {error}.") from None


def _exports_in(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    found = [member for member in archive.infolist() if exports.FILE_NAME.fullmatch(PurePath(member.filename).name)]
    return sorted(found, key=lambda member: member.filename)


def _zipped_export(archive: zipfile.ZipFile, zone: tzinfo) -> Opened:
    members, share = _exports_in(archive), 0.0
    total = sum(member.file_size for member in members)
    if not members:
        raise Invalid(
            "it holds no WhatsApp chat, conversations.json or result.json. "
            "To import other files from it, unpack it and name the folder."
        )
    if any(member.file_size > LARGEST_FILE for member in members):
        raise Invalid(f"unpacked, {TOO_LARGE}")

    def items() -> Iterator[Entry | Problem]:
        nonlocal share
        done = 0
        for member in members:
            with _unzipping(), archive.open(member) as file:
                for item in exports.read(Lines(file, member.file_size), zone):
                    share = (done + file.tell()) / total
                    yield Problem(item.line, f"{item.cause} ({member.filename})") if isinstance(item, Problem) else item
            done += member.file_size

    return lambda: share, items()


def _zipped_chat(stack: ExitStack, archive: zipfile.ZipFile, zone: tzinfo, order: DateOrder | None) -> Opened | None:
    from symbiote.memory.imports import whatsapp

    texts = [member for member in archive.infolist() if member.filename.lower().endswith(".txt")]
    if _exports_in(archive):  # Then a chat is only something that was uploaded, unless it has WhatsApp's own name.
        texts = [member for member in texts if member.filename.startswith(("_chat.txt", "WhatsApp"))]
    # Text files that people sent lie beside the chat.
    texts.sort(key=lambda member: (not member.filename.endswith("_chat.txt"), "WhatsApp" not in member.filename))
    for member in texts:
        if member.file_size > LARGEST_FILE:
            raise Invalid(f"unpacked, {TOO_LARGE}")
        lines = Lines(stack.enter_context(archive.open(member)), member.file_size)
        if whatsapp.is_chat(lines):
            return lines.share_read, whatsapp.read(lines, zone, order)
    return None
