"""Lines that cannot be read, kept in a file beside their store's."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from symbiote.config.files import replace_file
from symbiote.storage.files.durability import Durability
from symbiote.storage.files.jsonl import DAMAGED

log = logging.getLogger(__name__)


def set_aside(path: Path, lines: Sequence[bytes], durability: Durability) -> None:
    if lines:
        aside = path.with_suffix(DAMAGED)
        _keep(aside, b"".join(dict.fromkeys([*_lines(aside), *lines])), durability)
        log.warning("%d damaged line(s) of %s were moved to %s; the rest is open.", len(lines), path, aside)


def rewrite(aside: Path, change: Callable[[bytes], bytes], durability: Durability) -> None:
    lines = _lines(aside)
    if (changed := [change(line) for line in lines]) != lines:
        _keep(aside, b"".join(changed), durability)


def _lines(aside: Path) -> list[bytes]:
    with suppress(FileNotFoundError), aside.open("rb") as file:
        return file.readlines()
    return []


def _keep(aside: Path, data: bytes, durability: Durability) -> None:
    durability.check()
    if data:
        replace_file(aside, data)
    else:
        aside.unlink(missing_ok=True)
    durability.replaced(aside)
