"""How new settings reach the running daemon. `daemon/reload.py` implements it."""

from typing import Protocol

from symbiote.config.load import Config

RESTART_ONLY = ("webHost", "webPort", "memory.model", "storage.url", "storage.schema")
"""The dotted keys that only a restart puts into effect."""


class Prepared(Protocol):
    @property
    def restart_needed(self) -> list[str]:
        """The keys of RESTART_ONLY that differ from what is running."""

    async def apply(self) -> None:
        """From here on, the daemon's one `Config` holds the new settings, and every part follows them."""


class Reloader(Protocol):
    async def prepare(self, new: Config) -> Prepared:
        """Build and check everything, with no effect. Raises Invalid, naming the key.

        Apply or drop the result before preparing the next.
        """
