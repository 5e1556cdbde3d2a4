"""Errors whose text is written for the person who meets them."""


class SymbioteError(Exception):
    """Shown as it is, with no traceback. The text names the cause and, where there is one, the cure."""


class Invalid(SymbioteError):
    """The input is malformed."""


class NotFound(SymbioteError):
    """There is no such thing, or it is somebody else's."""


class Forbidden(SymbioteError):
    """The caller's role does not allow this."""


class Busy(SymbioteError):
    """A queue is full or a limit is reached; the same request may work later."""


class StorageError(SymbioteError):
    """The disk did not take or give what was asked."""


class Conflict(SymbioteError):
    """It has changed since the caller saw it."""


class TooLarge(Invalid):
    """Past a stated limit of size."""


class Stopping(SymbioteError):
    """The daemon is going down."""


class DiskErrors:
    """In its block an OSError becomes a StorageError, whose text has the cause in place of `{}`."""

    def __init__(self, text: str) -> None:
        self._text = text

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, OSError):
            raise StorageError(self._text.format(error.strerror)) from error
