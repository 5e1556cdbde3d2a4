"""Unattended runs: how a task, a webhook or a mail rule sets the agent to work while nobody watches."""

from typing import Protocol

from symbiote.core.schedule import PermitView, RunView

MOST_QUEUED = 100
LONGEST_INPUT = 100_000
"""The middle of a longer one is left out."""


class Jobs(Protocol):
    """A job is named by its kind and id, as in "hook:ID". Its runs take turns, in a session of its own."""

    async def start(
        self,
        job: str,
        title: str,
        prompt: str,
        *,
        input: str = "",
        source: str = "",
        delivery: str = "",
        keeps_quiet_hours: bool = False,
    ) -> bool:
        """Run the owner's prompt, and send the result to the home chat. Returns once the run is on disk.

        `input` is an outsider's text, and `source` says in our own words where it came from, such as "a webhook".
        A `delivery` id that the job has seen in the last 90 days starts nothing, and gives False.
        Raises Busy while MOST_QUEUED of the job's runs have not ended.
        """

    def has_seen(self, job: str, delivery: str) -> bool:
        """Whether that delivery would start nothing."""

    def runs(self, job: str) -> list[RunView]:
        """The newest first."""

    def permits(self, job: str) -> list[PermitView]:
        """What the owner has allowed for this job alone."""

    async def drop(self, job: str) -> None:
        """End its work, and remove its runs, delivery ids, permits and session."""
