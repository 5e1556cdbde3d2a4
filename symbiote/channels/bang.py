"""Commands that start with `!`, on services whose apps keep a leading slash for themselves."""

import re

from symbiote.core.commands import COMMANDS

NAMES = "|".join(COMMANDS)
TYPED = re.compile(rf"\A!(?=({NAMES})(\s|$))", re.IGNORECASE)
# As Symbiote's own texts name a command. A path in other talk, as in "GET /status", is not one.
OFFERED = re.compile(rf"(^- |\b([Ss]end|with|or) `?|; `)/({NAMES})(?![\w/-]|\.\w)", re.MULTILINE)
HINT = "Here, start a command with `!` in place of `/`."


def as_command(text: str) -> str:
    return TYPED.sub("/", text)


def with_hint(text: str) -> str:
    """A text that tells its reader to send a command also says how."""
    return f"{text}\n\n{HINT}" if OFFERED.search(text) else text
