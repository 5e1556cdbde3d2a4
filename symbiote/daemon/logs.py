"""The daemon's log: a rotating file and standard error, with no secret in either."""

import asyncio
import logging
import os
from logging.handlers import RotatingFileHandler
from pathlib import Path

from symbiote.config.home import Home
from symbiote.core.redact import Redactor

LARGEST = 5_000_000


class RedactingFormatter(logging.Formatter):
    def __init__(self, redact: Redactor) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        return self._redact(super().format(record))


def start_logging(home: Home, redact: Redactor, *, to_stderr: bool) -> None:
    handlers: list[logging.Handler] = [
        RotatingFileHandler(home.log_file, maxBytes=LARGEST, backupCount=3, encoding="utf-8", errors="replace")
    ]
    if to_stderr:
        handlers.append(logging.StreamHandler())
    for handler in handlers:
        handler.setFormatter(RedactingFormatter(redact))
    # Libraries report every request at INFO; only their warnings are wanted.
    logging.basicConfig(level=logging.WARNING, handlers=handlers, force=True)
    logging.getLogger("symbiote").setLevel(logging.INFO)
    logging.captureWarnings(True)


async def trim_outputs(home: Home) -> None:
    """Rotate the logs that are a process's standard output. It keeps them open, so they are emptied in place."""
    for path in home.logs.glob("*.log"):
        if path != home.log_file and path.stat().st_size > LARGEST:
            await asyncio.to_thread(_trim, path)


def _trim(path: Path) -> None:
    with path.open("r+b") as file:
        file.seek(-LARGEST, os.SEEK_END)
        end = file.read()
        file.truncate(0)  # first, so that it works on a full disk
    path.with_name(f"{path.name}.1").write_bytes(end)
