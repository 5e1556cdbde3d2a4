"""Writes the pages that are made from the source. Run it with `python docs/generate.py`."""

import importlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from symbiote.api.description.document import document
from symbiote.core.tools import Tool
from symbiote.tools.define import FunctionTool
from symbiote.tools.registry import ALWAYS, MODULES

NOTICE = "<!-- Written by docs/generate.py. Change the source, then run it again. -->"
TOOLS_INTRODUCTION = """# Tools

Every request carries the tools marked *always offered*. The model finds the others with `tool_search` and runs them
with `tool_call`. Every call passes the [policy](security.md).

*Repeatable* tools run again if a crash hid whether they finished. *Untrusted output* may hold an outsider's words.
Other tools count as untrusted for one result, as `read` does for a downloaded file."""
EFFECTS = {"none": "changes nothing", "workspace": "changes local data", "outside": "may act outside"}


def tools_page() -> str:
    blocks, seen = [TOOLS_INTRODUCTION], set()
    for name in MODULES:
        members = vars(importlib.import_module(name)).values()
        if tools := [member for member in members if isinstance(member, FunctionTool) and member not in seen]:
            seen.update(tools)
            blocks += [f"## {name.split('.')[2].replace('_', ' ').capitalize()}", *map(_tool, tools)]
    return "\n\n".join(blocks)


def _tool(tool: Tool) -> str:
    traits, schema = tool.traits, tool.spec.parameters
    notes = {
        "always offered": tool.name in ALWAYS,
        EFFECTS[traits.effect]: True,
        "repeatable": traits.replay,
        "untrusted output": not traits.trusted,
        f"needs the extra `{traits.needs}`": bool(traits.needs),
    }
    summary = ", ".join(note for note, holds in notes.items() if holds).capitalize()
    lines = [f"### `{tool.name}`", "", tool.spec.description.replace("<", "&lt;"), "", f"*{summary}.*"]
    if parameters := schema.get("properties"):
        lines += ["", "| Parameter | Type | Default | Notes |", "|---|---|---|---|"]
        for name, field in parameters.items():
            default = f"`{field['default']}`" if field.get("default", "") != "" else ""
            default = "required" if name in schema.get("required", ()) else default
            cells = f"`{name}`", _kind(field), default, field.get("description", "")
            lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(lines)


def _kind(field: Mapping[str, Any]) -> str:
    if "enum" in field:
        return ", ".join(f"`{value}`" for value in field["enum"])
    if "anyOf" in field:
        return " or ".join(map(_kind, field["anyOf"]))
    if "items" in field:
        return f"list of {_kind(field['items'])}"
    return str(field.get("type", "object" if "$ref" in field else "any"))


def routes_table() -> str:
    whole, lines = document(), ["| Route | Who | Takes | Does |", "|---|---|---|---|"]
    for path, methods in sorted(whole["paths"].items()):
        for method, route in methods.items():
            who = "anyone" if "security" in route else "owner" if route.get("x-owner-only") else "token"
            takes = [f"`?{each['name']}`" for each in route.get("parameters", ()) if each["in"] == "query"]
            if body := route.get("requestBody", {}).get("content", {}).get("application/json"):
                model = whole["components"]["schemas"][body["schema"]["$ref"].rpartition("/")[2]]
                takes.append(f"`{{{', '.join(model['properties'])}}}`")
            cells = f"`{method.upper()} {path}`", who, " ".join(takes), route["summary"]
            lines.append("| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |")
    return "\n".join(lines)


PAGES: dict[str, Callable[[], str]] = {"tools.md": tools_page, "api.md": routes_table}


def render(page: str) -> str:
    """What stands above the notice is written by hand, and kept."""
    by_hand = Path(__file__).with_name(page).read_text(encoding="utf-8").partition(NOTICE)[0]
    return f"{by_hand}{NOTICE}\n\n{PAGES[page]()}\n"


if __name__ == "__main__":
    for page in PAGES:
        Path(__file__).with_name(page).write_text(render(page), encoding="utf-8", newline="\n")
