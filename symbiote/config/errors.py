"""The error that no retry cures."""

from symbiote.core.errors import Invalid


class WrongSetting(Invalid):
    """The daemon cannot start until somebody edits symbiote.json or .env."""
