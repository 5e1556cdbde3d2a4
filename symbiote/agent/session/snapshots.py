"""A long session's state, kept beside its journal so that loading it need not replay years of events.

A snapshot is only a shortcut. It is used if it was made by this very code from these very bytes, and else ignored.
"""

import asyncio
import hashlib
import logging
import pickle
from contextlib import suppress
from functools import cache
from pathlib import Path

from symbiote.agent.session.state import State
from symbiote.core.errors import StorageError
from symbiote.core.events import Event
from symbiote.storage.interface import Log

log = logging.getLogger(__name__)

EVERY = 2000  # events; replaying so many takes about 20 ms


def restore(journal: Log) -> tuple[State, int]:
    """The state after the journal's last event, and the event up to which a snapshot served."""
    state, events, upto = State(), None, 0
    if (found := journal.load_snapshot()) and found[0].startswith(_code()):
        try:
            upto, state = pickle.loads(found[0].removeprefix(_code()))
            events = found[1]
        except Exception as error:  # A pickle can raise anything.
            log.info("The snapshot of %s cannot be used, so it is replayed: %r", journal.name, error)
    for event in journal.load() if events is None else events:
        state.apply(event)
    return state, upto


class Replays:
    """Makes the snapshots that are missing, as after an upgrade. Those who wait for one go on in their order."""

    def __init__(self) -> None:
        self.running: dict[str, asyncio.Task[None]] = {}

    async def ready(self, journal: Log) -> None:
        """Returns once `restore` would be quick."""
        if journal.name not in self.running and _is_wanted(journal):
            self.running[journal.name] = asyncio.create_task(_make(journal))
            self.running[journal.name].add_done_callback(lambda _: self.running.pop(journal.name))
        if journal.name in self.running:
            await asyncio.shield(self.running[journal.name])


def _is_wanted(journal: Log) -> bool:
    """Whether it is long, and has no snapshot that would serve."""
    last = next(journal.backwards(), None)
    if not last or last.seq < EVERY:
        return False
    found = journal.load_snapshot()
    return not (found and found[0].startswith(_code()))


async def _make(journal: Log) -> None:
    """Replay it off the event loop, as a rewrite that changes nothing, so that forgetting cannot come between."""
    state = State()

    def apply(event: Event) -> Event:
        state.apply(event)
        return event

    with suppress(StorageError):  # Loading it needs no room on the disk.
        await journal.rewrite(apply)
        if journal.seq:  # Else it was deleted meanwhile.
            save(journal, state)


def save(journal: Log, state: State) -> None:
    journal.save_snapshot(_code() + pickle.dumps((journal.seq, state)))


@cache
def _code() -> bytes:
    package = Path(__file__).parents[2]
    sources = sorted([*package.glob("agent/**/*.py"), *package.glob("core/**/*.py")])
    return hashlib.sha256(b"".join(each.read_bytes() for each in sources)).hexdigest().encode() + b"\n"
