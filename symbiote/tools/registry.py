"""Which tools exist, which are offered, and what a model's call means."""

import difflib
import importlib
import json
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from symbiote.config.settings import ToolSettings
from symbiote.core.errors import Invalid
from symbiote.core.messages import ToolCall
from symbiote.core.models import ToolSpec
from symbiote.core.people import Person
from symbiote.core.text import shorten
from symbiote.core.tools import BoundCall, Tool, ToolError
from symbiote.tools.define import FunctionTool

MODULES = [
    "symbiote.tools.files",
    "symbiote.tools.shell",
    "symbiote.tools.memory",
    "symbiote.tools.discovery",
]
CORE = {"read", "write", "edit", "exec", "web_fetch", "web_search", "memory_search", "comb_stage", "schedule"}
PAIR = {"tool_search", "tool_call"}


def builtin_tools() -> list[Tool]:
    members = (member for name in MODULES for member in vars(importlib.import_module(name)).values())
    return list(dict.fromkeys(member for member in members if isinstance(member, FunctionTool)))


class Toolbox:
    def __init__(self, settings: ToolSettings, tools: Iterable[Tool]) -> None:
        known: dict[str, Tool] = {}
        for tool in tools:
            if known.setdefault(tool.name, tool) is not tool:
                raise Invalid(f"Two tools are called {tool.name}. Rename one.")
        for key, names in ("enabled", settings.enabled or []), ("disabled", settings.disabled):
            for name in names:
                # An MCP server's tools, SERVER__TOOL, are not known until it has started.
                if name not in known and "__" not in name:
                    raise Invalid(f'tools.{key}: there is no tool "{name}".{_nearest(name, known, 1)}')
        enabled = set(known if settings.enabled is None else settings.enabled) - set(settings.disabled)
        self._tools = {name: tool for name, tool in known.items() if name in enabled}
        # Without the pair, a tool that is not offered could never be found.
        self._shown = CORE | PAIR if settings.offer == "core" and self._tools.keys() >= PAIR else enabled

    def all(self) -> list[Tool]:
        return list(self._tools.values())

    def offered(self, sender: Person) -> Sequence[ToolSpec]:
        """The schemas that go with every request."""
        return self._offered if sender.is_owner else ()

    def index(self, sender: Person) -> str:
        """The tools that are not offered, named for the system prompt."""
        others = sorted(self._tools.keys() - self._shown)
        if not others or not sender.is_owner:
            return ""
        return f"More tools (get parameters with tool_search, run with tool_call): {', '.join(others)}."

    def bind(self, call: ToolCall, sender: Person) -> BoundCall:
        """Resolve a call to the tool that it means. Raises ToolError, worded for the model."""
        if not sender.is_owner:
            raise ToolError("Only the owner may use tools. Answer without them.")
        tool = self._find(call.name)
        arguments = _parse(tool, call.arguments)
        # Unwrapped here, so that recovery and policy see the real tool and its traits.
        while tool.name == "tool_call":
            inner = arguments.get("arguments")
            tool.bind({**arguments, "arguments": {}})
            tool = self._find(str(arguments["name"]))
            arguments = _parse(tool, inner)
        return BoundCall(tool, arguments, tool.bind(arguments))

    @cached_property
    def _offered(self) -> tuple[ToolSpec, ...]:
        return tuple(tool.spec for name, tool in self._tools.items() if name in self._shown)

    def _find(self, name: str) -> Tool:
        if name not in self._tools:
            name = shorten(name, 100)
            raise ToolError(f'There is no tool "{name}".{_nearest(name, self._tools, 3)}')
        return self._tools[name]


def _nearest(name: str, names: Iterable[str], count: int) -> str:
    close = difflib.get_close_matches(name.lower(), list(names), count, cutoff=0)
    return f" Nearest: {', '.join(close)}." if close else ""


def _parse(tool: Tool, arguments: object) -> dict[str, Any]:
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments.strip() or "{}", strict=False)
        except (ValueError, RecursionError) as error:
            raise ToolError(f"The arguments for {tool.name} are not valid JSON: {error}. Send them again.") from None
    if arguments is None:
        return {}
    if not isinstance(arguments, dict):
        raise ToolError(f"The arguments for {tool.name} must be a JSON object that names each parameter.")
    return arguments
