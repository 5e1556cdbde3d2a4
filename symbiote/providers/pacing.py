"""Passes a reply on in fewer, larger pieces. The first goes at once."""

import asyncio
from collections.abc import Callable

SHORTEST_PAUSE, LONGEST_PAUSE, CHARACTERS_A_SECOND = 0.02, 1.0, 500_000


class Pacer:
    """Readers of a draft copy or compare all of it for each piece. The pause grows with it, so their cost does not."""

    def __init__(self, on_text: Callable[[str], None]) -> None:
        self.began = False
        self._on_text = on_text
        self._size = 0
        self._waiting: list[str] = []
        self._timer: asyncio.TimerHandle | None = None
        self._failure: Exception | None = None

    def add(self, text: str) -> None:
        if self._failure:
            raise self._failure
        self.began = True
        is_first = not self._size
        self._size += len(text)
        if is_first:
            self._on_text(text)
            return
        self._waiting.append(text)
        if not self._timer:
            pause = min(SHORTEST_PAUSE + self._size / CHARACTERS_A_SECOND, LONGEST_PAUSE)
            self._timer = asyncio.get_running_loop().call_later(pause, self._pass_on)

    def flush(self) -> None:
        self._pass_on()
        if self._failure:
            raise self._failure

    def _pass_on(self) -> None:
        if self._timer:
            self._timer.cancel()
            text, self._waiting, self._timer = "".join(self._waiting), [], None
            try:
                self._on_text(text)
            except Exception as error:  # A timer has no caller, so the next piece ends the request with it.
                self._failure = error
