"""Which tools exist, which are offered, and what a model's call means."""

import difflib
import importlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Protocol

from symbiote.config.settings import ToolSettings
from symbiote.core.errors import Invalid
from symbiote.core.json_text import excess
from symbiote.core.messages import CUT_ARGUMENTS, ToolCall
from symbiote.core.models import ToolSpec
from symbiote.core.people import OWNER, Person
from symbiote.core.text import shorten
from symbiote.core.tool_names import bare_name
from symbiote.core.tools import BoundCall, Tool, ToolError
from symbiote.tools.coerce import coerced
from symbiote.tools.define import FunctionTool

MODULES = [
    "symbiote.tools.files",
    "symbiote.tools.shell",
    "symbiote.tools.code.tools",
    "symbiote.tools.fetch",
    "symbiote.tools.browser.tools",
    "symbiote.tools.search",
    "symbiote.tools.arxiv",
    "symbiote.tools.vision",
    "symbiote.tools.skills.tools",
    "symbiote.tools.manual",
    "symbiote.tools.memory",
    "symbiote.tools.remember",
    "symbiote.tools.messaging",
    "symbiote.tools.mail.reading",
    "symbiote.tools.mail.writing",
    "symbiote.tools.send_file",
    "symbiote.tools.speech",
    "symbiote.tools.subagents",
    "symbiote.tools.schedule",
    "symbiote.tools.mail_rule",
    "symbiote.tools.calendar.tools",
    "symbiote.tools.settings",
    "symbiote.tools.reopen",
    "symbiote.tools.discovery",
]
CORE = {"read", "write", "edit", "exec", "web_fetch", "web_search", "memory_search", "remember", "schedule"}
PAIR = {"tool_search", "tool_call"}
ALWAYS = CORE | PAIR
CUT = (
    "The call was cut off at the reply's length limit, so it did not run. "
    "It has to be shorter: do the work in several smaller calls."
)


def builtin_tools() -> list[Tool]:
    members = (member for name in MODULES for member in vars(importlib.import_module(name)).values())
    return list(dict.fromkeys(member for member in members if isinstance(member, FunctionTool)))


class Source(Protocol):
    """Tools that come and go: an MCP server's, each named PREFIX__TOOL."""

    prefix: str
    foreign: bool
    """An outsider writes their descriptions."""
    tools: Mapping[str, Tool]
    """Replaced when they change, never changed in place."""

    def expect(self, name: str) -> Tool | None:
        """Until the tools are known, one that waits for them."""


class Toolbox:
    def __init__(
        self, settings: ToolSettings, tools: Iterable[Tool], sources: Iterable[Source] = (), idle: Sequence[str] = ()
    ) -> None:
        """The settings may name `idle` tools too, whose service is not set up."""
        known: dict[str, Tool] = {}
        for tool in tools:
            if known.setdefault(tool.name, tool) is not tool:
                raise Invalid(f"Two tools are called {tool.name}. Rename one.")
        lists = {
            "enabled": settings.enabled or [],
            "disabled": settings.disabled,
            "ask": settings.ask,
            "allow": settings.allow,
        }
        for key, names in (lists | {f"grants.{who}": names for who, names in settings.grants.items()}).items():
            for name in names:
                # An MCP server's tools, SERVER__TOOL, are not known until it has started.
                if name not in known and name not in idle and "__" not in name:
                    raise Invalid(f'tools.{key}: there is no tool "{name}".{_nearest(name, known, 1)}')
        self._settings = settings
        self._tools = self._fixed = {name: tool for name, tool in known.items() if self._enabled(name)}
        self.sources = list(sources)
        self._merged: list[Mapping[str, Tool]] = []
        self._offers: dict[frozenset[str] | None, tuple[ToolSpec, ...]] = {}
        self._index = self._list_deferred()

    def adopt(self, other: "Toolbox") -> None:
        """In place, so that a running turn, or running code, has its next call judged by the new settings."""
        self._settings, self._fixed, self._tools, self.sources = (
            other._settings,
            other._fixed,
            other._fixed,
            other.sources,
        )
        self._merged, self._offers, self._index = [], {}, other._index

    def all(self, sender: Person = OWNER) -> list[Tool]:
        """The tools that this person may use."""
        self._follow_sources()
        granted = self._granted(sender)
        return [tool for name, tool in self._tools.items() if granted is None or name in granted]

    def offered(self, sender: Person) -> Sequence[ToolSpec]:
        """The schemas that go with every request."""
        self._follow_sources()
        granted = self._granted(sender)
        if granted not in self._offers:
            self._offers[granted] = tuple(
                tool.spec for tool in self.all(sender) if not self._deferred(tool.name, sender)
            )
        return self._offers[granted]

    def index(self, sender: Person) -> str:
        """The tools that are not offered, named for the system prompt. No server's state changes a byte of it."""
        return self._index if self._defers(sender) else ""

    def _list_deferred(self) -> str:
        others = ", ".join(sorted(self._fixed.keys() - ALWAYS))
        servers = ", ".join(each.prefix for each in self.sources)
        lines = [
            others and f"More tools (get parameters with tool_search, run with tool_call): {others}.",
            servers and f"MCP servers (tool_search finds their tools, named SERVER__TOOL): {servers}.",
        ]
        if "send_file" in self._fixed:
            lines.append("To give the user a file, run send_file with its path. Links to paths do not work.")
        return "\n".join(filter(None, lines))

    def bind(self, call: ToolCall, sender: Person) -> BoundCall:
        """Resolve a call to the tool that it means. Raises ToolError, worded for the model."""
        if call.arguments == CUT_ARGUMENTS:
            raise ToolError(CUT)
        tool = self._find(call.name, sender)
        arguments = _parse(tool, call.arguments)
        # Unwrapped here, so that recovery and policy see the real tool and its traits.
        while tool.name == "tool_call":
            inner = arguments.get("arguments")
            tool.bind({**arguments, "arguments": {}})
            tool = self._find(str(arguments["name"]), sender)
            arguments = _parse(tool, inner)
        return BoundCall(tool, arguments, tool.bind(arguments))

    def may_prompt(self, sender: Person) -> bool:
        """Every guest may set reminders; a task that prompts the agent takes a grant."""
        return sender.is_owner or "schedule" in self._named(sender)

    def _enabled(self, name: str) -> bool:
        enabled = self._settings.enabled
        return (enabled is None or name in enabled) and name not in self._settings.disabled

    def _follow_sources(self) -> None:
        current = [source.tools for source in self.sources]
        if current != self._merged:
            given = {name: tool for tools in current for name, tool in tools.items() if name not in self._fixed}
            self._tools = self._fixed | {name: tool for name, tool in given.items() if self._enabled(name)}
            self._merged, self._offers = current, {}

    def _find(self, written: str, sender: Person) -> Tool:
        tools = {tool.name: tool for tool in self.all(sender)}
        name = written if written in tools else bare_name(written)
        if tool := self._expected(name, sender) or tools.get(name):
            return tool
        plain = re.sub(r"\A(?:mcp|functions?|default_api)_+", "", name.lower())
        parts = re.split(r"[.:/]+", plain)
        spellings = ["__".join(parts)]
        if all(source.prefix.lower() != parts[0] for source in self.sources):  # A server's `read` is not our own.
            spellings.append("__".join(parts[1:]))
        for spelling in spellings:
            alike = [tool for tool in tools.values() if tool.name.lower() == spelling]
            if len(alike) == 1:
                return alike[0]
        name = shorten(name, 100)
        raise ToolError(f'There is no tool "{name}" in this chat.{_nearest(name, tools, 3)}')

    def _expected(self, name: str, sender: Person) -> Tool | None:
        granted = self._granted(sender)
        if name in self._tools or not self._enabled(name) or not (granted is None or name in granted):
            return None
        return next((each.expect(name) for each in self.sources if name.startswith(f"{each.prefix}__")), None)

    def _granted(self, sender: Person) -> frozenset[str] | None:
        """None is everything. Grants go by id, never by a display name, which anyone can take."""
        return None if sender.is_owner else self._named(sender) | {"schedule"}

    def _named(self, sender: Person) -> frozenset[str]:
        grants = self._settings.grants
        return frozenset([*grants.get("*", ()), *grants.get(sender.id, ())]) - {"settings"}

    def _deferred(self, name: str, sender: Person) -> bool:
        return name not in ALWAYS and self._defers(sender)

    def _defers(self, sender: Person) -> bool:
        """Without the pair, a tool that is not offered could never be found."""
        return sender.is_owner and self._settings.offer == "core" and self._tools.keys() >= PAIR


def _nearest(name: str, names: Iterable[str], count: int) -> str:
    close = difflib.get_close_matches(name[:100].lower(), list(names), count, cutoff=0)
    return f" Nearest: {', '.join(close)}." if close else ""


def _parse(tool: Tool, arguments: object) -> dict[str, Any]:
    while isinstance(arguments, str):  # Some models encode them twice.
        try:
            arguments = json.loads(arguments.strip() or "{}", strict=False)
        except (ValueError, RecursionError) as error:
            raise ToolError(f"The arguments for {tool.name} are not valid JSON: {error}. Send them again.") from None
    if arguments is None:
        return {}
    if not isinstance(arguments, dict):
        raise ToolError(f"The arguments for {tool.name} must be a JSON object that names each parameter.")
    if too_much := excess(arguments):
        raise ToolError(f"The arguments for {tool.name} hold {too_much}. Send less at once.")
    return coerced(arguments, tool.spec.parameters)
