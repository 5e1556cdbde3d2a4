"""Writes the pages that are made from the source. Run it with `python docs/generate.py`."""

import importlib
import inspect
import json
import pkgutil
import re
import tomllib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import NoneType
from typing import Any, Literal, get_args, get_origin

import click
from pydantic import BaseModel

from symbiote.api.description import document
from symbiote.api.server import ALL_ROUTES
from symbiote.channels.table import channel_types
from symbiote.cli import symbiote
from symbiote.config.settings import Settings
from symbiote.core.tools import Tool
from symbiote.tools.define import FunctionTool
from symbiote.tools.registry import ALWAYS, MODULES

NOTICE = "<!-- Written by docs/generate.py. Change the source, then run it again. -->"
TOOLS_INTRODUCTION = """# Tools

Tools are what the agent can do besides talk. You do not call them yourself: ask for what you want, and the model picks
one. Each call is [checked](security.md) before it runs. Each tool below has the description that the model reads, and
some of these notes:

- *Always offered* tools come with every request. The model finds the others with `tool_search`, and runs them with
  `tool_call`.
- *Repeatable* tools run again if a crash leaves it unknown whether they finished.
- *Untrusted output* may hold a stranger's words, so risky calls after it need your approval. Other tools can return
  such text too, as `read` does for a downloaded file."""
EFFECTS = {"none": "changes nothing", "workspace": "changes local data", "outside": "may act outside"}


def tools_page() -> str:
    blocks, seen = [TOOLS_INTRODUCTION], set()
    for name in MODULES:
        members = vars(importlib.import_module(name)).values()
        if tools := [member for member in members if isinstance(member, FunctionTool) and member not in seen]:
            seen.update(tools)
            if (heading := f"## {name.split('.')[2].replace('_', ' ').capitalize()}") not in blocks:
                blocks.append(heading)
            blocks += map(_tool, tools)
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
            lines.append(_row(*cells))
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
    whole, lines = document(ALL_ROUTES), ["| Route | Who | Takes | Does |", "|---|---|---|---|"]
    for path, methods in sorted(whole["paths"].items()):
        for method, route in methods.items():
            who = "anyone" if "security" in route else "owner" if route.get("x-owner-only") else "token"
            takes = [f"`?{each['name']}`" for each in route.get("parameters", ()) if each["in"] == "query"]
            if body := route.get("requestBody", {}).get("content", {}).get("application/json"):
                model = whole["components"]["schemas"][body["schema"]["$ref"].rpartition("/")[2]]
                takes.append(f"`{{{', '.join(model.get('properties', ['…']))}}}`")
            cells = f"`{method.upper()} {path}`", who, " ".join(takes), route["summary"]
            lines.append(_row(*cells))
    return "\n".join(lines)


def configuration_page() -> str:
    channels = [(f"channels.{name}", kind.settings) for name, kind in channel_types().items()]
    sections = [*_sections("", Settings), *(each for channel in channels for each in _sections(*channel))]
    return "\n\n".join(sections)


def _sections(path: str, model: type[BaseModel]) -> Iterator[str]:
    lines, inner = (
        [f"## `{path}`" if path else "## Top level", "", "| Key | Type | Default | Meaning |", "|---|---|---|---|"],
        [],
    )
    for field in model.model_fields.values():
        key, nested = field.alias, _model_in(field.annotation)
        if nested and key != "provider":
            step = {list: "[]", dict: ".NAME"}.get(get_origin(field.annotation), "")
            inner.append((f"{path}.{key}{step}".lstrip("."), nested))
        if not (nested and field.default_factory):
            empty = field.default in (None, "", [], {})
            default = "required" if field.is_required() else "" if empty else f"`{json.dumps(field.default)}`"
            lines.append(_row(f"`{key}`", _type(field.annotation), default, field.description or "See below."))
    yield "\n".join(lines)
    for each in inner:
        yield from _sections(*each)


def _model_in(hint: Any) -> type[BaseModel] | None:
    if get_origin(hint) is None and isinstance(hint, type) and issubclass(hint, BaseModel):
        return hint
    return next(filter(None, map(_model_in, get_args(hint))), None)


def _type(hint: Any) -> str:
    origin, parts = get_origin(hint), [each for each in get_args(hint) if each is not NoneType]
    if origin is Literal:
        return ", ".join(f"`{each}`" for each in parts)
    if origin is list:
        return f"list of {_type(parts[0])}"
    if origin not in (None, dict):
        return _type(parts[0])
    return {str: "text", int: "integer", float: "number", bool: "boolean"}.get(hint, "object")


def cli_page() -> str:
    return "\n\n".join(_commands(click.Context(symbiote, info_name="symbiote")))


def _commands(context: click.Context) -> Iterator[str]:
    command = context.command
    if context.parent:
        usage = " ".join([context.command_path, *command.collect_usage_pieces(context)[1:]])
        text = inspect.cleandoc(command.help or "").replace("\b\n", "")
        yield f"{'###' if context.parent.parent else '##'} `{usage}`\n\n{text}"
        records = filter(
            None, (each.get_help_record(context) for each in command.params if isinstance(each, click.Option))
        )
        if rows := [_row(f"`{option}`", meaning) for option, meaning in records]:
            yield "\n".join(["| Option | Meaning |", "|---|---|", *rows])
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from _commands(click.Context(command.get_command(context, name), context, name))


def limits_page() -> str:
    """Each `{module.NAME}` in limits.toml becomes that constant, and each `{setting.key}` that setting's default."""
    blocks = []
    for heading, rows in tomllib.loads(Path(__file__).with_name("limits.toml").read_text(encoding="utf-8")).items():
        lines = [_row(what, *(re.sub(r"\{(.+?)\}", _figure, each) for each in cells)) for what, cells in rows.items()]
        blocks += [f"## {heading}", "\n".join(["| What | Limit | Past the limit |", "|---|---|---|", *lines])]
    return "\n\n".join(blocks)


def _figure(found: re.Match[str]) -> str:
    name, _, unit = found[1].partition(" ")
    if name.startswith("setting."):
        key = name.removeprefix("setting.")
        section, field = key.split(".")
        return f"{Settings().model_dump()[section][field]:,}{f' {unit}'.rstrip()} (`{key}`)"
    name, _, role = name.partition(":")
    value = pkgutil.resolve_name(f"symbiote.{name}")
    value = value[role] if role else value
    if unit == "MB":
        value //= 2**20 if value % 2**20 == 0 else 10**6
    elif unit == "million":
        value //= 10**6
    return f"{value:,.10g} {unit}".strip()


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


PAGES: dict[str, Callable[[], str]] = {
    "tools.md": tools_page,
    "api.md": routes_table,
    "configuration.md": configuration_page,
    "cli.md": cli_page,
    "limits.md": limits_page,
}


def render(page: str) -> str:
    """What stands above the notice is written by hand, and kept."""
    by_hand = Path(__file__).with_name(page).read_text(encoding="utf-8").partition(NOTICE)[0]
    return f"{by_hand}{NOTICE}\n\n{PAGES[page]()}\n"


if __name__ == "__main__":
    for page in PAGES:
        Path(__file__).with_name(page).write_text(render(page), encoding="utf-8", newline="\n")
