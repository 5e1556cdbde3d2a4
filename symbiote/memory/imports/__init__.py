"""Brings files into memory: JSONL, notes, and the exports of ChatGPT, Claude, Telegram and WhatsApp."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from datetime import tzinfo
from itertools import islice
from typing import BinaryIO

from symbiote.core.errors import Invalid
from symbiote.core.memory import DateOrder, Memory
from symbiote.memory.imports.entries import ImportReport, Problem
from symbiote.memory.imports.formats import LARGEST_FILE, SUFFIXES, open_entries
from symbiote.memory.imports.placing import Placer

__all__ = ["LARGEST_FILE", "SUFFIXES", "ImportReport", "import_file"]

BATCH = 1000


async def import_file(
    memory: Memory,
    name: str,
    file: BinaryIO,
    *,
    audience: str,
    zone: tzinfo,
    untrusted: bool = False,
    date_order: DateOrder | None = None,
    progress: Callable[[float], None] | None = None,
    before_adding: Callable[[list[str]], Awaitable[None]] | None = None,
) -> ImportReport:
    """Add what a seekable file holds, and commit it. `name` picks the format; `progress` gets the share done.

    `before_adding` gets the ids of each batch of new records.
    Bad lines go into the report. A file that cannot be read as a whole raises Invalid.
    """
    report, placer = ImportReport(), Placer(memory, name, audience, untrusted)
    with ExitStack() as stack:
        try:
            share_read, items = await asyncio.to_thread(open_entries, stack, name, file, zone, date_order)
            while batch := await asyncio.to_thread(lambda: list(islice(items, BATCH))):
                entries = []
                for item in batch:
                    if isinstance(item, Problem):
                        report.note(item)
                    else:
                        entries.append(item)
                records = await placer.records(entries)
                if before_adding:
                    held = {record.id for record in await memory.get([record.id for record in records])}
                    await before_adding([record.id for record in records if record.id not in held])
                added = await memory.add(records)
                report.added += added
                report.skipped += len(entries) - added
                if progress:
                    progress(share_read())
        except Invalid as error:
            raise Invalid(f"{name}: {error}") from None
    await memory.commit()
    return report
