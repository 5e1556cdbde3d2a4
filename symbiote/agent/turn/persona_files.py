"""How much of a persona file the model is given."""

import re
from math import inf

from symbiote.config.home import PERSONA_FILES
from symbiote.core.errors import Invalid, SymbioteError
from symbiote.security.workspace import Workspace

LONGEST_FILE = 20_000
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""What editors save, the likeliest first. The last holds Latin-1."""


def for_prompt(workspace: Workspace, name: str) -> str:
    text = _read(workspace, name)
    if len(text) <= LONGEST_FILE:
        return text
    left_out = len(text) - LONGEST_FILE
    return f"{text[:LONGEST_FILE]}\n[Cut here: {name} is too long. The file holds {left_out:,} more characters.]"


def too_long(workspace: Workspace) -> list[str]:
    """A sentence for the owner about each file that the model does not get whole."""
    found = []
    for name in PERSONA_FILES:
        path = workspace.root / name
        try:
            length = len(_read(workspace, name)) if path.is_file() and path.stat().st_size > LONGEST_FILE else 0
        except (SymbioteError, OSError) as error:
            found.append(f"{name} is left out of the prompt: {error}")
            continue
        if length > LONGEST_FILE:
            found.append(f"{name} has {length:,} characters, and is cut: the model gets the first {LONGEST_FILE:,}.")
    return found


def without_hints(markdown: str) -> str:
    """A persona file less its comments; empty if only headings and bare list marks are left."""
    text = re.sub(r"<!--.*?-->", "", "\n".join(markdown.splitlines()), flags=re.DOTALL).strip()
    return text if re.sub(r"(?m)^\s*(#+(\s.*)?|[-*+]\s*(\[[ xX]?\])?)\s*$", "", text).strip() else ""


def _read(workspace: Workspace, name: str) -> str:
    from charset_normalizer import from_bytes

    data = workspace.read_bytes(name, 1_000_000)
    # Markup and emoji look like noise to the library, so neither its threshold nor its ranking applies.
    readings = from_bytes(data, cp_isolation=ENCODINGS, threshold=inf, preemptive_behaviour=False)
    if not readings:
        raise Invalid("it is not text. Save it as UTF-8.")
    return without_hints(str(min(readings, key=lambda each: ENCODINGS.index(each.encoding))))
