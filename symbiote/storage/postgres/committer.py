"""The thread that holds the lock, and commits the queued changes in order and in groups."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from pathlib import Path

from symbiote.core.errors import StorageError, SymbioteError
from symbiote.storage.files.cache_mark import CacheMark
from symbiote.storage.format import NewerHome
from symbiote.storage.postgres import schema
from symbiote.storage.postgres.connection import ANSWER_SECONDS, HEARTBEAT, LEASE, Connection
from symbiote.storage.postgres.errors import Away, Deposed
from symbiote.storage.postgres.steps import Step, commit, joined

log = logging.getLogger(__name__)

LINGER = 0.005  # A write that nobody waits for is as a rule followed by one that somebody does.
RETRY = 0.2
SET_BACK = "The database has lost commits that it had confirmed, so this Symbiote stores nothing more."


class Committer:
    def __init__(self, connection: Connection, connect: Callable[[], Connection], mark: CacheMark, state: Path) -> None:
        """The connection holds the lock, and the mark names the present term and the last commit."""
        self.problem = ""
        """Why the database is away, while it is."""
        self.ended: Future[StorageError] = Future()
        self._connection, self._connect, self._mark, self._state = connection, connect, mark, state
        self._changed = threading.Condition()
        self._queue: list[Step] = []
        self._group: list[Step] = []
        self._waiters: dict[Future[None], bool] = {}
        """Each with whether it is patient."""
        self._confirmed = time.monotonic()
        self._thread = threading.Thread(target=self._run, name="database", daemon=True)
        self._thread.start()

    @property
    def uncommitted(self) -> int:
        return len(self._queue) + len(self._group)

    @property
    def surely_holds_lock(self) -> bool:
        return time.monotonic() - self._confirmed < LEASE - HEARTBEAT

    def add(self, steps: Iterable[Step]) -> None:
        """They are committed together."""
        with self._changed:
            if not self._queue:
                self._changed.notify()
            self._queue += steps

    def confirmation(self, patient: bool) -> Future[None]:
        """Done once all that is queued is committed, and the database has said since that this is its writer."""
        waiter: Future[None] = Future()
        with self._changed:
            if self.ended.done():
                raise self.ended.result().with_traceback(None)
            if self.problem and not patient:
                raise self._unconfirmed()
            self._waiters[waiter] = patient
            self._changed.notify()
        return waiter

    def close(self) -> None:
        """Commit what is queued if the database is there, and let go of the lock. It blocks."""
        with suppress(StorageError, TimeoutError):
            if self.uncommitted:
                self.confirmation(patient=False).result(2 * LEASE)
        if self.uncommitted and not self.ended.done():
            log.warning("%d unconfirmed change(s) did not reach the database, and are dropped.", self.uncommitted)
        self._end(StorageError("The storage is closed."))
        self._thread.join(RETRY)
        self._connection.cut()

    def _run(self) -> None:
        try:
            while not self.ended.done():
                with self._changed:
                    self._changed.wait_for(lambda: self._queue or self._waiters or self.ended.done(), HEARTBEAT)
                    if self._queue:
                        self._changed.wait_for(lambda: self._waiters, LINGER)
                    group, self._group, self._queue = self._queue, self._queue, []
                    served = list(self._waiters)
                self._deliver(joined(group))
                self._answer(served, None)
        except (Deposed, NewerHome) as error:
            log.error("%s", error)
            self._end(Deposed(str(error)))
        except Exception:
            log.exception("Committing to the database failed.")
            self._end(Deposed("Committing to the database failed. The log has the details."))
        finally:
            self._connection.close()

    def _deliver(self, steps: list[Step]) -> None:
        """Returns once they are committed, exactly once, or this has ended."""
        number, failures, seconds = self._mark.commit + bool(steps), 0, ANSWER_SECONDS
        while not self.ended.done():
            began = time.monotonic()
            try:
                if failures and self._reconnect(number) == number:
                    pass  # Only the answer was lost.
                elif steps:
                    commit(self._connection, self._mark.term, number, steps, seconds)
                elif not self._connection.run("SELECT FROM home WHERE term = %s", [self._mark.term]):
                    raise Deposed(schema.TAKEN_OVER)
            except (Deposed, NewerHome):
                raise
            except SymbioteError as error:
                self._connection.close()
                failures += 1
                if self._connection.timed_out:  # A commit that is merely slow must get through in the end.
                    seconds = min(2 * seconds, 60)
                # A session that has merely ended, as after a pause of this process, is opened again unnoticed.
                if failures > 1 or self._connection.timed_out:
                    self._go_away(str(error))
                    time.sleep(RETRY)
            else:
                self._note_success(number, began)
                return

    def _reconnect(self, sent: int) -> int:
        """Take the lock again, and return the database's last commit. With the lock, no earlier try is under way."""
        self._connection = self._connect()
        locked = schema.try_lock(self._connection)
        head = schema.read_head(self._connection)
        if not head or not schema.has_commit(self._connection, head, self._mark.term, self._mark.commit):
            raise Deposed(SET_BACK)
        if head.term != self._mark.term or head.commits > sent:
            raise Deposed(f"Another Symbiote ({head.holder}) has taken over the database, so this one stores no more.")
        if not locked:
            raise Away("The database has not yet ended an earlier session.")
        return head.commits

    def _note_success(self, number: int, began: float) -> None:
        if number != self._mark.commit:
            self._mark.commit = number
            with suppress(OSError):  # A mark that lags only makes the next start check more.
                self._mark.update(self._state)
        if self.problem:
            log.warning("The database is back.")
        self._confirmed, self._group, self.problem = began, [], ""

    def _go_away(self, problem: str) -> None:
        if not self.problem and not self.ended.done():
            log.error("%s New messages are refused until it is back.", problem)
        with self._changed:
            self.problem = problem
            self._answer([waiter for waiter, patient in self._waiters.items() if not patient], self._unconfirmed())

    def _unconfirmed(self) -> Away:
        return Away(
            "Symbiote's database is away, so this is not confirmed. It is kept, and is still carried out "
            "if the database returns before Symbiote stops. Check before you send it again."
        )

    def _end(self, reason: StorageError) -> None:
        with self._changed:
            if not self.ended.done():
                self.ended.set_result(reason)
            self._answer(list(self._waiters), reason)
            self._changed.notify()

    def _answer(self, waiters: list[Future[None]], error: StorageError | None) -> None:
        with self._changed:
            for waiter in waiters:
                self._waiters.pop(waiter, None)
                with suppress(InvalidStateError):  # It was cancelled, or has been told of an outage.
                    if error:
                        waiter.set_exception(error)
                    else:
                        waiter.set_result(None)
