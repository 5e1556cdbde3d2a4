"""Markdown in the single marks that WhatsApp and Slack use: `*bold*`, `_italic_` and `~strike~`."""

import re

from symbiote.channels.markdown.renderer import Renderer, apart


class MarksRenderer(Renderer):
    def bold(self, inner: str) -> str:
        return _marked(inner, "*")

    def italic(self, inner: str) -> str:
        return _marked(inner, "_")

    def strike(self, inner: str) -> str:
        return _marked(inner, "~")

    def code(self, code: str) -> str:
        return f"``` {apart(code, 3)} ```" if "`" in code else f"`{code}`"

    def code_block(self, code: str, language: str) -> str:
        return f"```\n{apart(code, 3)}\n```"

    def quote(self, inner: str) -> str:
        """A code block stays outside, or the marks would become part of the code."""
        lines, in_code = [], False
        for line in inner.split("\n"):
            lines.append(line if in_code or line == "```" else f"> {line}")
            in_code ^= line == "```"
        return "\n".join(lines)


def _marked(inner: str, mark: str) -> str:
    """A mark does not reach over a line's end."""
    return re.sub(r"\S(?:.*\S)?", lambda line: mark + line[0] + mark, inner)
