"""Approval buttons. A press stands for a command that its person typed, so it needs no state and has no authority."""

import re
from typing import NamedTuple

from symbiote.core.channels import Outgoing

PRESS = re.compile(r"/approve \S+( always| task)?|/deny \S+")


class Choice(NamedTuple):
    label: str
    command: str
    """The button's payload. It names the call, so a late press cannot decide another."""


def choices(question: Outgoing) -> list[Choice]:
    approval = question.approval
    return [
        Choice("Approve", f"/approve {approval}"),
        *([Choice("For this task", f"/approve {approval} task")] if question.for_job else []),
        *([] if question.once_only else [Choice("Always", f"/approve {approval} always")]),
        Choice("Deny", f"/deny {approval}"),
    ]


def is_choice(payload: str) -> bool:
    """Whether a button could have held this. If so, hand it to the inbox as a message from whoever pressed."""
    words = payload.split(" ")
    # Without an id, as in `/approve always`, the command would decide whichever call is waiting.
    if len(words) < 2 or words[1].lower() in ("once", "chat", "task", "always"):
        return False
    return bool(PRESS.fullmatch(payload))
