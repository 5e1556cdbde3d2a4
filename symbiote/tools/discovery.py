"""The fixed pair through which a model reaches the tools that it was not offered."""

import json
import re
from dataclasses import asdict
from typing import Any

from symbiote.core.models import ToolSpec
from symbiote.core.tools import Reach, ToolContext, ToolResult
from symbiote.tools.define import tool
from symbiote.tools.registry import PAIR, Toolbox

MAX_RESULTS = 5
MAX_NAMES = 60


@tool(replay=True, effect="none", trusted=True, reach=Reach(public=True))
def tool_search(ctx: ToolContext, query: str) -> ToolResult:
    """Find more tools by name or keywords, with their parameters."""
    toolbox = ctx.use(Toolbox)
    specs = [each.spec for each in toolbox.all(ctx.sender) if each.name not in PAIR]
    served = {name: source for source in toolbox.sources for name in source.tools}
    ranked = _ranked(specs, query)
    found = ranked[:MAX_RESULTS]
    lines = [json.dumps(asdict(spec), separators=(",", ":"), ensure_ascii=False) for spec in found]
    # The system prompt names the other tools, but not a server's.
    more = [spec.name for spec in ranked[MAX_RESULTS:] if spec.name in served]
    if more:
        lines.append(f"Also matching: {', '.join(more[:MAX_NAMES])}{', …' * (len(more) > MAX_NAMES)}")
    if not found:
        names = [spec.name for spec in specs if spec.name not in served]
        names += dict.fromkeys(f"{served[spec.name].prefix}__…" for spec in specs if spec.name in served)
        lines.append(f"No tool matches. The tools are: {', '.join(names) or 'none'}.")
    if ctx.sender.is_owner and (silent := [source.prefix for source in toolbox.sources if not source.tools]):
        lines.append(f"These MCP servers have listed no tools, and may be starting or down: {', '.join(silent)}.")
    shown = [*(spec.name for spec in found), *more[:MAX_NAMES]]
    return ToolResult("\n".join(lines), untrusted=any(served[name].foreign for name in shown if name in served))


@tool()
def tool_call(name: str, arguments: dict[str, Any] | None = None) -> None:
    """Run a tool that tool_search found."""
    # Only a schema: Toolbox.bind puts the named tool in its place.


def _ranked(specs: list[ToolSpec], query: str) -> list[ToolSpec]:
    from rank_bm25 import BM25Plus

    if not specs:
        return []
    # BM25Plus keeps its IDF positive with one or two tools; without delta, a tool with no match scores zero.
    index = BM25Plus([_words(f"{spec.name} {spec.name} {spec.description}") for spec in specs], delta=0)
    scores = index.get_scores(_words(query))
    named = set(re.findall(r"[\w-]+", query))
    hits = [(spec, score) for spec, score in zip(specs, scores, strict=True) if score > 0]
    return [spec for spec, _ in sorted(hits, key=lambda hit: (hit[0].name not in named, -hit[1]))]


def _words(text: str) -> list[str]:
    """Cut to six letters, so that "processes" finds "process"."""
    return [word.removesuffix("s")[:6] for word in re.findall(r"[^\W_]+", text.casefold())]
