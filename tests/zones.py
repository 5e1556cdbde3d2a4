"""Keeps a daemon on the real clock away from the hours at which something happens by itself."""

from datetime import UTC, datetime


def night_zone():
    """A zone in which it is between 3 and 4 now, hours from midnight and from any morning's tasks and heartbeats."""
    return f"Etc/GMT{(datetime.now(UTC).hour - 3 + 12) % 24 - 12:+}"
