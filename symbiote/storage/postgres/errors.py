"""What can stand between a daemon and its database. A wrong URL, password or right is a WrongSetting."""

from symbiote.config.errors import WrongSetting
from symbiote.core.errors import StorageError, SymbioteError


class Away(StorageError):
    """The database does not answer, or takes no commit. It may come back."""


class Deposed(StorageError):
    """This process may never write again: another has taken over, or the database and the cache have parted."""


class Held(SymbioteError):
    """Another daemon serves the database."""

    def __init__(self, place: str, holder: str) -> None:
        super().__init__(
            f"Another Symbiote ({holder}) already serves {place}. "
            "Stop it, or use `symbiote start --standby` to wait and take over when it ends."
        )
        self.holder = holder


class OtherHome(WrongSetting):
    """To go on would merge two homes, or lose what only this machine has."""
