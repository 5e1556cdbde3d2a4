"""Storage whose truth is a PostgreSQL schema. The files under state/ are its cache, and serve every read."""

import asyncio
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from symbiote.core.redact import Redactor
from symbiote.storage.files import jsonl
from symbiote.storage.files.cache_mark import CacheMark
from symbiote.storage.files.storage import FileStorage
from symbiote.storage.postgres import schema
from symbiote.storage.postgres.committer import Committer
from symbiote.storage.postgres.connection import Connection
from symbiote.storage.postgres.durability import DatabaseDurability
from symbiote.storage.postgres.errors import Deposed, Held
from symbiote.storage.postgres.follower import Changes, Follower
from symbiote.storage.postgres.identity import check_same_home
from symbiote.storage.postgres.move_in import move_in


@dataclass(frozen=True)
class DatabaseStatus:
    place: str
    """The schema, database and server in words, with no password. Empty before the first connection."""
    writing: bool
    """This process has claimed the database, and has been neither deposed nor closed."""
    problem: str
    """Why the database is away, or this process was deposed."""
    uncommitted: int


class PostgresStorage(FileStorage):
    """Before `claim` it reads the cache as it is and refuses writes.

    `claim` and `follow` change the cache, so only the one process that has the home may call them. They and `holder`
    block, in any thread. They raise Away if the database cannot be reached, and a WrongSetting for a wrong URL,
    password or right, a missing extra, a newer schema or another home.
    """

    def __init__(self, state: Path, redact: Redactor, url: str, schema_name: str) -> None:
        self._database = DatabaseDurability(state)
        super().__init__(state, redact, self._database)
        self._connect, self._follower = partial(Connection, url, schema_name), Follower(state)
        self._connection: Connection | None = None
        self._connecting, self._place = threading.Lock(), ""

    def claim(self, patience: float = 1.0) -> Changes:
        """Take the lock, move the home in or bring the cache up to date, and be the writer until `close`.

        Raises Held if another daemon still has the lock after so many seconds; a standby asks with 0, again and again.
        Stores that were opened before must be opened again. A second call does nothing.
        """
        with self._session() as connection:
            if not connection:
                return Changes()
            if self._lock(connection, patience):
                return self._begin(connection)
            head = schema.read_head(connection)
        raise Held(self._place, head.holder if head else "still starting")

    def follow(self) -> Changes:
        """Without the lock, bring the cache to the database's last commit. After the first call it is incremental.

        A record log that exists may be opened and indexed between calls. It sees new lines once it is opened again.
        If it is among `rewritten`, its index has been deleted, so leave that alone during the call.
        """
        with self._session() as connection:
            if not connection:
                return Changes()
            connection.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            head, changes = schema.read_head(connection), Changes()
            if head and head.moved_in:
                changes = self._follower.update(connection, head, self._mark(connection, head), whole=False)
            connection.run("COMMIT")
            return changes

    def holder(self) -> str | None:
        """Who serves the database now, as "process 12 on HOST". It changes nothing, so any process may ask."""
        connection = self._connect()
        try:
            self._place, head = connection.place, schema.read_head(connection)
            return head.holder if head and schema.is_locked(connection) else None
        finally:
            connection.close()

    async def deposed(self) -> Deposed:
        """After `claim`: returns once this process can never write again, with the reason. The daemon should end.

        An outage does not count, nor a lost lock that nobody else took, nor `close`.
        """
        assert self._database.committer
        reason = await asyncio.shield(asyncio.wrap_future(self._database.committer.ended))
        return reason if isinstance(reason, Deposed) else await asyncio.Future[Deposed]()

    def status(self) -> DatabaseStatus:
        """It asks the database nothing."""
        if not (committer := self._database.committer):
            return DatabaseStatus(self._place, False, "", 0)
        ended = str(committer.ended.result()) if committer.ended.done() else ""
        return DatabaseStatus(self._place, not ended, ended or committer.problem, committer.uncommitted)

    async def start(self) -> None:
        await asyncio.to_thread(self.claim)
        await super().start()

    async def close(self) -> None:
        await super().close()
        await asyncio.to_thread(self.release)

    def release(self) -> None:
        """`close` for a caller with no event loop: commit what is queued, and let go of the lock."""
        if self._database.committer:
            self._database.committer.close()
        elif self._connection:
            self._connection.cut()
            with self._connecting:
                self._connection.close()

    @contextmanager
    def _session(self) -> Iterator[Connection | None]:
        """None for the writer, whose cache is never behind."""
        with self._connecting:
            if self._database.committer:
                yield None
                return
            if self._connection and not self._connection.usable:
                self._connection.close()
                self._connection = None
            connection = self._connection = self._connection or self._connect()
            self._place = connection.place
            try:
                with jsonl.writing():
                    yield connection
            except BaseException:
                connection.close()
                raise

    def _lock(self, connection: Connection, patience: float) -> bool:
        give_up = time.monotonic() + patience  # The server needs a moment to notice that a holder has died.
        while not schema.try_lock(connection):
            if time.monotonic() >= give_up:
                return False
            time.sleep(0.05)
        return True

    def _begin(self, connection: Connection) -> Changes:
        head = schema.read_head(connection)
        mark = self._mark(connection, head)
        head = head or schema.create(connection, mark.home)
        schema.begin_term(connection, head)
        changes = Changes()
        if head.moved_in:
            changes = self._follower.update(connection, head, mark, whole=True)
        else:
            began = time.time()
            move_in(connection, head, self._state)
            mark = CacheMark(mark.home, head.term, head.commits, checked=began)
            mark.write(self._state)
        self._logs.clear()
        self._tables.clear()
        self._database.committer = Committer(connection, self._connect, mark, self._state)
        return changes

    def _mark(self, connection: Connection, head: schema.Head | None) -> CacheMark:
        """The cache's mark, once it is sure that this database is its own. A home that has none is given one."""
        mark = CacheMark.read(self._state)
        check_same_home(connection, head, mark, self._state)
        if not head or not head.moved_in:
            mark = CacheMark(head.identity if head else secrets.token_hex(16))
        elif not mark or mark.home != head.identity:
            mark = CacheMark(head.identity, head.term)
        else:
            return mark
        mark.write(self._state)
        return mark
