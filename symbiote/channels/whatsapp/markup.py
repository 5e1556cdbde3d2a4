"""Markdown in WhatsApp's own formatting."""

import re

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
DEEPEST = PARSER.options["maxNesting"] - 1
MARKS = {"strong": "*", "em": "_", "s": "~"}


def render(markdown: str) -> str:
    """What is nested too deeply goes as written: the parser would drop its text, or the tree overflow the stack."""
    tokens = PARSER.parse(markdown)
    if any(each.level >= DEEPEST for token in tokens for each in (token, *(token.children or ()))):
        return markdown
    return _blocks(SyntaxTreeNode(tokens))


def _blocks(node: SyntaxTreeNode, between: str = "\n\n") -> str:
    return between.join(map(_block, node.children))


def _block(node: SyntaxTreeNode) -> str:
    match node.type:
        case "heading":
            return f"*{title}*" if (title := _inline(node, "*")) else ""
        case "fence" | "code_block":
            return f"```\n{node.content.rstrip()}\n```"
        case "blockquote":
            return "\n".join(f"> {line}" for line in _blocks(node).split("\n"))
        case "bullet_list" | "ordered_list":
            return "\n".join(
                (f"{number}. " if node.type == "ordered_list" else "- ") + _blocks(item, "\n").replace("\n", "\n  ")
                for number, item in enumerate(node.children, int(node.attrs.get("start", 1)))
            )
        case "table":  # Aligned columns would wrap on a phone.
            rows = (row for part in node.children for row in part.children)
            return "\n".join(" | ".join(map(_inline, row.children)) for row in rows)
        case "hr":
            return "———"
    return _inline(node)


def _inline(node: SyntaxTreeNode, within: str = "") -> str:
    mark = MARKS.get(node.type, "")
    inner = "".join(_inline(child, within + mark) for child in node.children)
    match node.type:
        case "text":
            return node.content
        case "code_inline":
            return f"`{node.content}`"
        case "softbreak" | "hardbreak":
            return "\n"
        case "link" | "image":
            target = str(node.attrs.get("href") or node.attrs.get("src") or "")
            if inner in (target, re.sub("^mailto:", "", target)) or not (inner and target):
                return inner or target
            return f"{inner} ({target})"
    return inner if mark in within else f"{mark}{inner}{mark}"
