"""A server's tools under names and schemas that every provider takes."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from typing import Any

from symbiote.config.mcp import McpServerSettings
from symbiote.core.models import ToolSpec
from symbiote.core.text import shorten, well_formed
from symbiote.providers.tool_schema import portable

LONGEST_DESCRIPTION = 2000
LARGEST_SCHEMA = 50_000
MOST_TOOLS = 2000


def plain_name(name: str, longest: int) -> str:
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    plain = plain if re.match(r"[A-Za-z_]", plain) else f"_{plain}"
    if len(plain) <= longest:
        return plain
    return f"{plain[: longest - 7]}_{hashlib.sha256(well_formed(name).encode()).hexdigest()[:6]}"


@dataclass
class Catalog:
    prefix: str
    entry: McpServerSettings
    specs: dict[str, ToolSpec] = field(default_factory=dict)
    own_names: dict[str, str] = field(default_factory=dict)
    """What the server calls each tool."""
    left_out: dict[str, str] = field(default_factory=dict)

    def add(self, page: list[Any]) -> list[Any]:
        """Take a page as it came over the wire, and return its usable tools in a form that the SDK accepts."""
        usable = []
        for tool in page:
            name = tool.get("name") if isinstance(tool, dict) else None
            try:
                if not (name and isinstance(name, str)):
                    raise ValueError("it has no name")
                if self.entry.wants(name):
                    usable.append({"name": name, "inputSchema": self._add(name, tool)})
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
                cause = str(error) if isinstance(error, ValueError) else "its schema is malformed"
                if len(self.left_out) < MOST_TOOLS:
                    self.left_out[shorten(str(name), 80)] = shorten(cause, 200)
        return usable

    def _add(self, own: str, tool: dict[str, Any]) -> dict[str, Any]:
        name, given = plain_name(f"{self.prefix}__{own}", 64), tool.get("inputSchema") or {}
        if self.own_names.get(name, own) != own:
            raise ValueError(f"another tool is already called {name}")
        if len(self.specs) >= MOST_TOOLS and name not in self.specs:
            raise ValueError(f"a server may have {MOST_TOOLS} tools")
        schema = portable(given)
        if len(json.dumps(schema)) > LARGEST_SCHEMA:
            raise ValueError("its schema is too large")
        description = well_formed(str(tool.get("description") or tool.get("title") or own))[:LONGEST_DESCRIPTION]
        self.specs[name] = ToolSpec(name=name, description=description, parameters=schema)
        self.own_names[name] = own
        # The SDK copies arguments that are marked so into HTTP headers.
        return given | {"type": "object"} if "x-mcp-header" in json.dumps(given) else schema
