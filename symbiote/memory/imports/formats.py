"""Picks the reader for a file."""

import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import tzinfo
from pathlib import PurePath
from typing import IO

from symbiote.core.errors import Invalid
from symbiote.memory.imports import jsonl, notes, whatsapp
from symbiote.memory.imports.entries import DateOrder, Entry, Lines, Problem

JSONL = (".jsonl", ".ndjson")
SUFFIXES = (*JSONL, ".md", ".markdown", ".txt", ".zip")
LARGEST_FILE = 1024 * 2**20
UNREADABLE_ZIP = (zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError, OSError)
TOO_LARGE = f"it is larger than the limit of {LARGEST_FILE // 2**20:,} MB. Split it, or export the chat without media."


def suffix_of(name: str) -> str:
    suffix = PurePath(name).suffix.lower()
    if suffix not in SUFFIXES:
        raise Invalid(f"only files that end in {', '.join(SUFFIXES)} can be imported.")
    return suffix


def open_entries(
    stack: ExitStack, name: str, file: IO[bytes], zone: tzinfo, order: DateOrder | None
) -> tuple[Lines, Iterator[Entry | Problem]]:
    suffix, size = suffix_of(name), file.seek(0, os.SEEK_END)
    if size > LARGEST_FILE:
        raise Invalid(TOO_LARGE)
    if suffix == ".zip":
        try:
            return _zipped_chat(stack, file, zone, order)
        except UNREADABLE_ZIP as error:
            raise Invalid(f"it cannot be read as a zip file: {error}.") from None
    lines = Lines(file, size)
    stack.callback(lines.release)
    if suffix in JSONL:
        return lines, jsonl.read(lines, zone)
    if suffix == ".txt" and whatsapp.is_chat(lines):
        return lines, whatsapp.read(lines, zone, order)
    return lines, notes.read(lines, name, zone)


def _zipped_chat(
    stack: ExitStack, file: IO[bytes], zone: tzinfo, order: DateOrder | None
) -> tuple[Lines, Iterator[Entry | Problem]]:
    archive = stack.enter_context(zipfile.ZipFile(file))
    texts = [member for member in archive.infolist() if member.filename.lower().endswith(".txt")]
    # Text files that people sent lie beside the chat.
    texts.sort(key=lambda member: (not member.filename.endswith("_chat.txt"), "WhatsApp" not in member.filename))
    for member in texts:
        if member.file_size > LARGEST_FILE:
            raise Invalid(f"unpacked, {TOO_LARGE}")
        lines = Lines(stack.enter_context(archive.open(member)), member.file_size)
        if whatsapp.is_chat(lines):
            return lines, whatsapp.read(lines, zone, order)
    raise Invalid("it holds no WhatsApp chat. To import other files from it, unpack it and name the folder.")
