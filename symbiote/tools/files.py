"""Tools that read and change text files in the workspace."""

import io
import os
import re
import threading
from typing import Annotated, TextIO

from pydantic import Field

from symbiote.core.text import well_formed
from symbiote.core.tools import ToolContext, ToolError
from symbiote.security.workspace import Workspace
from symbiote.tools.define import tool

PAGE_CHARACTERS = 15_800
MAX_EDIT_BYTES = 20_000_000

_LINE_END = re.compile(r"(?:\r\n|\r(?!\n)|(?<!\r)\n)")
# Sessions run side by side, and an edit must not undo a change made while it was reading.
_changing = threading.Lock()


@tool(replay=True, effect="none")
def read(
    ctx: ToolContext,
    path: str,
    offset: Annotated[int, Field(ge=0), "First line"] = 1,
    limit: Annotated[int | None, Field(ge=1), "Number of lines"] = None,
    column: Annotated[int, Field(ge=0), "Start within the first line"] = 1,
) -> str:
    """Read a text file or list a folder. Paths start at the workspace."""
    workspace = ctx.use(Workspace)
    offset, column = max(offset, 1), max(column, 1)
    if os.path.isdir(workspace.resolve(path)):
        names = "\n".join(workspace.entries(path))
        return _page(io.StringIO(names), offset, limit, column) or "(empty folder)"
    with workspace.open(path) as file:
        if b"\0" in file.read(8192):
            size = file.seek(0, os.SEEK_END)
            raise ToolError(f"{path} is binary, not UTF-8 text ({size:,} bytes). Inspect or convert it with exec.")
        file.seek(0)
        with io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace") as text:
            return _page(text, offset, limit, column) or "(empty file)"


@tool(effect="workspace", trusted=True)
def write(ctx: ToolContext, path: str, content: str) -> str:
    """Create or overwrite a file, making its folders."""
    data = well_formed(content).encode()
    with _changing:
        ctx.use(Workspace).write_bytes(path, data)
    return f"Wrote {len(data):,} bytes to {path}."


@tool(effect="workspace", trusted=True)
def edit(ctx: ToolContext, path: str, oldText: str, newText: str) -> str:
    """Replace oldText, which must occur exactly once in the file, with newText."""
    if not oldText:
        raise ToolError("oldText is empty. Give the text to replace, or use write for a whole file.")
    workspace = ctx.use(Workspace)
    # `read` shows every line end as \n, so any line end matches any other.
    pattern = re.compile(_LINE_END.pattern.join(map(re.escape, _LINE_END.split(oldText))))
    with _changing:
        text = workspace.read_bytes(path, MAX_EDIT_BYTES).decode("utf-8", "surrogateescape")
        match = pattern.search(text)
        if not match:
            raise ToolError(f"oldText was not found in {path}. Read the file and copy the text exactly, spaces too.")
        line = _line_number(text, match.start())
        if again := pattern.search(text, match.start() + 1):
            raise ToolError(
                f"oldText matches more than once in {path}: at line {line} and at line "
                f"{_line_number(text, again.start())}. Include more of the text around it."
            )
        nearby = _LINE_END.search(text, match.start()) or _LINE_END.search(text)
        new = _LINE_END.sub(nearby[0], newText) if nearby else newText
        changed = text[: match.start()] + well_formed(new) + text[match.end() :]
        workspace.write_bytes(path, changed.encode("utf-8", "surrogateescape"))
    return f"Edited {path} at line {line}."


def _line_number(text: str, position: int) -> int:
    return text.count("\n", 0, position) + 1


def _page(file: TextIO, offset: int, limit: int | None, column: int) -> str:
    """Never holds more than a page, however long the file or its lines."""
    line, position = 1, 1
    while line < offset or (line == offset and position < column):
        piece = file.readline(PAGE_CHARACTERS if line < offset else min(PAGE_CHARACTERS, column - position))
        if not piece:
            break
        line, position = (line + 1, 1) if piece.endswith("\n") else (line, position + len(piece))
    window = file.read(PAGE_CHARACTERS + 1)
    if not window and (offset, column) != (1, 1):
        raise ToolError(f"That is past the end: there are {line - (position == 1):,} lines.")
    lines = io.StringIO(window[:PAGE_CHARACTERS]).readlines()
    shown = "".join(lines[:limit])
    if shown == window:
        return shown
    if "\n" not in shown:
        return f"{shown}\n[Line {line} goes on. Continue with offset={line}, column={position + len(shown)}.]"
    shown = shown[: shown.rindex("\n") + 1]
    following = line + shown.count("\n")
    return f"{shown}[Lines {line}-{following - 1}. Continue with offset={following}.]"
