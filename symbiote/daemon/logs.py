"""The daemon's log: a rotating file and standard error, with no secret in either."""

import logging
from logging.handlers import RotatingFileHandler
from pathlib import Path

from symbiote.config.home import Home
from symbiote.core.redact import Redactor


class RedactingFormatter(logging.Formatter):
    def __init__(self, redact: Redactor) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
        self._redact = redact

    def format(self, record: logging.LogRecord) -> str:
        return self._redact(super().format(record))


def log_file(home: Home) -> Path:
    return home.logs / "symbiote.log"


def start_logging(home: Home, redact: Redactor, *, to_stderr: bool) -> None:
    handlers: list[logging.Handler] = [
        RotatingFileHandler(log_file(home), maxBytes=5_000_000, backupCount=3, encoding="utf-8", errors="replace")
    ]
    if to_stderr:
        handlers.append(logging.StreamHandler())
    for handler in handlers:
        handler.setFormatter(RedactingFormatter(redact))
    # Libraries report every request at INFO; only their warnings are wanted.
    logging.basicConfig(level=logging.WARNING, handlers=handlers, force=True)
    logging.getLogger("symbiote").setLevel(logging.INFO)
    logging.captureWarnings(True)
