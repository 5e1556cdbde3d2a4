"""One session with the server, which neither side keeps once the other has gone silent."""

import re
import socket
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from math import inf
from typing import Any

from symbiote.config.errors import WrongSetting
from symbiote.config.extras import missing
from symbiote.core.errors import SymbioteError
from symbiote.storage.postgres.errors import Away, Deposed

LEASE = 5
"""The server ends a session that is silent for so many seconds, and its lock goes with it."""
HEARTBEAT = 1.0
ANSWER_SECONDS = 3.0
BULK_SECONDS = 120.0
PARTED = "SY001"
"""The SQLSTATE with which a commit is refused for good."""

_SET_UP = f"""
SELECT set_config('search_path', quote_ident(%s), false),
       set_config('idle_session_timeout', '{LEASE}s', false),
       set_config('idle_in_transaction_session_timeout', '{LEASE}s', false),
       set_config('statement_timeout', '0', false),
       set_config('default_transaction_isolation', 'read committed', false),
       set_config('synchronous_commit', CASE current_setting('synchronous_commit')
                  WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, false)
"""
# libpq gives no code for a failure to connect.
_REFUSED = re.compile(r"authentication failed|no password|does not exist|pg_hba|permission denied|invalid .*value")
_NO_RIGHT = ("42501", "3F000")


class Connection:
    """Its calls block, and one thread makes them at a time. Any failure closes it."""

    def __init__(self, url: str, schema: str) -> None:
        if command := missing("postgres"):
            raise WrongSetting(f"storage.url needs the extra postgres. Add it with: {command}")
        import psycopg
        from psycopg.conninfo import conninfo_to_dict

        try:
            given = conninfo_to_dict(url)
        except (psycopg.Error, ValueError):  # Its text quotes the URL, password and all.
            raise WrongSetting("storage.url cannot be read. Write postgresql://USER:PASSWORD@HOST/DATABASE.") from None
        options: dict[str, Any] = {"connect_timeout": 3, "application_name": "symbiote", **given}
        options["client_encoding"] = "UTF8"
        try:
            self._session = psycopg.connect(autocommit=True, **options)
        except psycopg.Error as error:
            if isinstance(error, psycopg.ProgrammingError) or _REFUSED.search(str(error)):
                raise WrongSetting(f"The database refused storage.url: {_cause(error)}.") from None
            raise Away(f"The database cannot be reached: {_cause(error)}.") from None
        info = self._session.info
        self.schema = schema
        self.place = f'the schema "{schema}" of the database {info.dbname} at {info.host}:{info.port}'
        self.timed_out = False
        self._failure, self._cursor = psycopg.Error, self._session.cursor(binary=True)
        self._socket = socket.fromfd(self._session.fileno(), socket.AF_INET, socket.SOCK_STREAM)
        self._used, self._deadline, self._closed = time.monotonic(), inf, threading.Event()
        threading.Thread(target=self._watch, name="database watchdog", daemon=True).start()
        if info.server_version < 140000:
            self.close()
            raise WrongSetting("storage.url needs PostgreSQL 14 or newer.")
        self.run(_SET_UP, [schema])

    @property
    def usable(self) -> bool:
        return not self._closed.is_set() and time.monotonic() - self._used < LEASE - HEARTBEAT

    def run(self, query: str, values: Sequence[object] | None = None, seconds: float = ANSWER_SECONDS) -> list[Any]:
        """The rows of the answer, which must come within so many seconds."""
        self._deadline = time.monotonic() + seconds
        try:
            self._cursor.execute(query.encode(), values)
            return self._cursor.fetchall() if self._cursor.rownumber is not None else []
        except self._failure as error:
            self.close()
            raise self._explained(error.sqlstate, _cause(error)) from None
        finally:
            self._used, self._deadline = time.monotonic(), inf

    def keep_alive(self) -> None:
        """Call it often during long work on this side."""
        if time.monotonic() - self._used > HEARTBEAT:
            self.run("SELECT 1")

    def cut(self) -> None:
        """Make the call that is under way fail. Any thread may."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self._closed.set()
        self._session.close()
        self._socket.close()

    def _watch(self) -> None:
        """TCP's own timeouts miss a server or a proxy that takes bytes and never answers."""
        while not self._closed.wait(HEARTBEAT / 2):
            if time.monotonic() > self._deadline:
                self.timed_out = True
                self.cut()

    def _explained(self, code: str | None, cause: str) -> SymbioteError:
        if code == PARTED:
            return Deposed(cause)
        if code in _NO_RIGHT:
            return WrongSetting(
                f"The user in storage.url lacks a right to {self.place}: {cause}. "
                "Make it the schema's owner, or grant it CREATE on the database."
            )
        if code and code.startswith("42"):
            return WrongSetting(f"Symbiote cannot use {self.place}: {cause}. Give it a storage.schema of its own.")
        return Away("The database does not answer." if self.timed_out else f"The database failed: {cause}.")


def _cause(error: Exception) -> str:
    return " ".join(str(error).partition("\n")[0].split()).removeprefix("connection failed: ").rstrip(".")
