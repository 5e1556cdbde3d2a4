"""SKILL.md, in the Agent Skills format: YAML front matter, then Markdown."""

import json
import re
from dataclasses import dataclass

from symbiote.core.text import well_formed
from symbiote.core.tools import ToolError

LONGEST_FILE = 200_000
LONGEST_HEAD = 20_000
LONGEST_DESCRIPTION = 1024
_NAME = re.compile(r"(?=.{1,64}\Z)[a-z0-9]+(-[a-z0-9]+)*")
_BLANKS = re.compile(r"[\s\x00-\x1f\x7f-\x9f\ufffe\uffff]+")  # with all that YAML refuses
_FRONT = re.compile(r"\s*+---[^\S\n]*\n(.*?)^---[^\S\n]*$(.*)", re.DOTALL | re.MULTILINE)
_DESCRIPTION = re.compile(r"""^["']?description["']?[ \t]*:(.*(?:\n+[^\S\n].*)*)""", re.MULTILINE | re.IGNORECASE)


@dataclass(frozen=True)
class SkillFile:
    description: str
    instructions: str


def parse(data: bytes) -> SkillFile:
    """Raises ToolError, whose text never quotes the file."""
    try:
        text = re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ToolError("SKILL.md is not UTF-8 text. Save it as UTF-8.") from None
    if not (parts := _FRONT.match(text)):
        raise ToolError("SKILL.md must start with a name and a description between two lines of ---.")
    if len(parts[1]) > LONGEST_HEAD:
        raise ToolError(f"The front matter is longer than {LONGEST_HEAD:,} characters.")
    if not (description := _BLANKS.sub(" ", well_formed(_description(parts[1]))).strip()):
        raise ToolError("The front matter has no description.")
    return SkillFile(description, parts[2].strip())


def _description(head: str) -> str:
    """Typed front matter is often not YAML ("Use when: ...", "hint: [a] [b]"), and YAML would cut "post to #news".

    So the other fields are left unread, and a description with no quotes is taken as it stands.
    """
    import yaml

    value = entry[1].strip() if (entry := _DESCRIPTION.search(head)) else ""
    if not value.startswith(("'", '"', ">", "|")):
        return value
    try:
        return str(yaml.load(f"description: {value}", yaml.BaseLoader)["description"])
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError):
        raise ToolError("The description is not valid YAML. Check its quotes and indentation.") from None


def render(name: str, description: str, instructions: str) -> bytes:
    """Keeps to the format's limits, so that other agents can read what is saved."""
    if not _NAME.fullmatch(name):
        raise ToolError("A name is at most 64 lower-case letters, digits and single hyphens, such as brew-tea.")
    if not (description.strip() and instructions.strip()):
        raise ToolError("Give a description (what it does, and when to use it) and the instructions.")
    if len(description) > LONGEST_DESCRIPTION:
        raise ToolError(f"The description is longer than {LONGEST_DESCRIPTION} characters.")
    quoted = json.dumps(_BLANKS.sub(" ", description).strip(), ensure_ascii=False)
    data = well_formed(f'---\nname: "{name}"\ndescription: {quoted}\n---\n\n{instructions.strip()}\n').encode()
    if len(data) > LONGEST_FILE:
        raise ToolError(f"A skill is at most {LONGEST_FILE:,} bytes. Put the rest in files.")
    parse(data)
    return data
