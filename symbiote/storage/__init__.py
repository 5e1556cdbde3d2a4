"""Where state is kept. `interface.py` says what the layers above may ask, and each folder is a back end.

A back end is imported on first use, since every command that looks for the daemon passes through this package.
"""

from typing import TYPE_CHECKING, cast

from symbiote.config.home import Home
from symbiote.core.redact import Redactor

if TYPE_CHECKING:
    from symbiote.config.load import Config
    from symbiote.storage.interface import Storage
    from symbiote.storage.postgres.storage import PostgresStorage


def open_storage(source: "Config | Home") -> "Storage":
    """A home's storage. Nothing is read or made until it is used.

    All who hold one Config get the same object. A bare Home knows no secrets to redact, so it is only for reading.
    """
    from symbiote.storage.files.storage import FileStorage
    from symbiote.storage.interface import Storage

    if isinstance(source, Home):
        return FileStorage(source.state, Redactor())
    if Storage not in source.opened:
        source.opened[Storage] = _back_end(source)
    storage: Storage = source.opened[Storage]
    return storage


def open_database(config: "Config") -> "PostgresStorage | None":
    """The same storage, if it is a database."""
    return cast("PostgresStorage", open_storage(config)) if config.settings.storage.url else None


def _back_end(config: "Config") -> "Storage":
    from symbiote.storage.files.storage import FileStorage

    settings = config.settings.storage
    if not settings.url:
        return FileStorage(config.home.state, config.redact)
    from symbiote.storage.postgres.storage import PostgresStorage

    return PostgresStorage(config.home.state, config.redact, settings.url, settings.schema_name)
