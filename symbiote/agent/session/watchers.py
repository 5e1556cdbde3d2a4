"""Those who follow sessions live. Following one does not load it."""

import asyncio
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Self

from symbiote.core.events import Event, Live

BACKLOG = 20_000  # A watcher this far behind is dropped; it can resume from the journal.


class Feed:
    """For one reader. Waiting for its next item may be cancelled, and nothing is lost."""

    def __init__(self) -> None:
        self.unread: deque[Live] = deque()
        self._ended = False
        self._waiter: asyncio.Future[None] | None = None

    def put(self, item: Live) -> None:
        self.unread.append(item)
        self._wake()

    def end(self) -> None:
        self._ended = True
        self._wake()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Live:
        while not self.unread:
            if self._ended:
                raise StopAsyncIteration
            self._waiter = asyncio.get_running_loop().create_future()
            await self._waiter
        return self.unread.popleft()

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)


class Watchers(dict[str, set[Feed]]):
    on_event: Callable[[str, Event], None] | None = None
    """Is told of each event that any session records."""

    @contextmanager
    def watch(self, session_id: str) -> Iterator[Feed]:
        """All that happens from now on. It ends when the daemon stops or the session is deleted."""
        feed = Feed()
        self.setdefault(session_id, set()).add(feed)
        try:
            yield feed
        finally:
            self._drop(session_id, feed)

    def publish(self, session_id: str, item: Live) -> None:
        for feed in list(self.get(session_id, ())):
            feed.put(item)
            if len(feed.unread) > BACKLOG:
                self._drop(session_id, feed)

    def hang_up(self, session_id: str) -> None:
        for feed in list(self.get(session_id, ())):
            self._drop(session_id, feed)

    def _drop(self, session_id: str, feed: Feed) -> None:
        feed.end()
        self.get(session_id, set()).discard(feed)
        if not self.get(session_id):
            self.pop(session_id, None)
