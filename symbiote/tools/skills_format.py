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
_FRONT = re.compile(r"\s*+---[^\S\n]*\n(.*?)^---[^\S\n]*$(.*)", re.DOTALL | re.MULTILINE)
_LOOSE_DESCRIPTION = re.compile(r"^description: +(?=[^\s\"'>|].*:\s)", re.MULTILINE)


@dataclass(frozen=True)
class SkillFile:
    description: str
    instructions: str


def parse(data: bytes) -> SkillFile:
    """Raises ToolError, whose text never quotes the file."""
    import yaml

    try:
        text = re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ToolError("SKILL.md is not UTF-8 text. Save it as UTF-8.") from None
    if not (parts := _FRONT.match(text)):
        raise ToolError("SKILL.md must start with a name and a description between two lines of ---.")
    if len(parts[1]) > LONGEST_HEAD:
        raise ToolError(f"The front matter is longer than {LONGEST_HEAD:,} characters.")
    try:
        # People write "Use when: ..." unquoted. BaseLoader builds no objects, and leaves every value as text.
        head = yaml.load(_LOOSE_DESCRIPTION.sub("description: >-\n ", parts[1]), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, ValueError):
        raise ToolError("The front matter is not valid YAML. Check its quotes and indentation.") from None
    description = head.get("description") if isinstance(head, dict) else None
    if not isinstance(description, str) or not description.strip():
        raise ToolError("The front matter has no description.")
    return SkillFile(" ".join(well_formed(description).split()), parts[2].strip())


def render(name: str, description: str, instructions: str) -> bytes:
    """Keeps to the format's limits, so that other agents can read what is saved."""
    if not _NAME.fullmatch(name):
        raise ToolError("A name is at most 64 lower-case letters, digits and single hyphens, such as brew-tea.")
    if not (description.strip() and instructions.strip()):
        raise ToolError("Give a description (what it does, and when to use it) and the instructions.")
    if len(description) > LONGEST_DESCRIPTION:
        raise ToolError(f"The description is longer than {LONGEST_DESCRIPTION} characters.")
    quoted = json.dumps(" ".join(description.split()), ensure_ascii=False)
    data = well_formed(f'---\nname: "{name}"\ndescription: {quoted}\n---\n\n{instructions.strip()}\n').encode()
    if len(data) > LONGEST_FILE:
        raise ToolError(f"A skill is at most {LONGEST_FILE:,} bytes. Put the rest in files.")
    parse(data)
    return data
