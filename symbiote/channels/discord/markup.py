"""Markdown in Discord's own dialect, which has no tables and reads `__` as underline."""

import re

from symbiote.channels.markdown import Renderer
from symbiote.channels.markdown.renderer import apart

LIMIT = 2000
MARKS = re.compile(
    r"""
      (?P<kept> https?://[^\s<>`]+ | <a?:\w+:\d+>   # addresses and custom emoji
        | (?<=[A-Za-z0-9])_(?=[A-Za-z0-9]) | (?<=\ )\*(?=\ ) )  # no mark to Discord either
    | [*_`] | \\(?![A-Za-z0-9]) | ~(?=~) | (?<=~)~
    | (?<=\])\(                                     # what the parser refused as a link
    | (?<=\ )\|(?=\|\ ) | (?<=\ \|)\|(?=\ )         # "a || b" is no spoiler
    | ^\#(?=\#{0,2}\ ) | ^>(?=>*\ )
    """,
    re.VERBOSE | re.MULTILINE,
)
CODE_OR_SPOILER = re.compile(r"\\.|(`{1,3}).+?\1|(\|\|)", re.DOTALL)


class DiscordRenderer(Renderer):
    """Mentions, custom emoji, timestamps and `||spoilers||` pass as they were written."""

    limit = LIMIT

    def parts(self, markdown: str) -> list[str]:
        """A spoiler that is cut stays hidden on both sides."""
        parts = super().parts(markdown)
        if len(parts) < 2 or not (bars := sum(map(_bars, parts))) or bars % 2:
            return parts
        hidden, shown = False, []
        for piece in DiscordRenderer(self.limit - 5).pieces(markdown):
            part = ("||" if hidden else "") + self.render(piece)
            hidden = _bars(part) % 2 == 1
            shown.append(part + "||" if hidden else part)
        return shown

    def draft(self, markdown: str) -> str:
        part = Renderer.draft(DiscordRenderer(self.limit - 4), markdown)
        return part + ("\n…||" if _bars(part) % 2 else "\n…") if part else "…"

    def text(self, text: str) -> str:
        return MARKS.sub(lambda found: found["kept"] or "\\" + found[0], text)

    def bold(self, inner: str) -> str:
        return f"**{inner}**"

    def italic(self, inner: str) -> str:
        return f"*{inner}*"

    def strike(self, inner: str) -> str:
        return f"~~{inner}~~"

    def code(self, code: str) -> str:
        return f"`` {apart(code, 2)} ``" if "`" in code else f"`{code}`"

    def link(self, label: str, url: str) -> str:
        # Discord masks only web addresses, and not behind a label that looks like one.
        if not url.startswith("http") or re.search(r"[\[\]\n]|://", label):
            return super().link(label, url)
        return f"[{label}]({url.replace('(', '%28').replace(')', '%29')})"

    def heading(self, inner: str, level: int) -> str:
        return f"{'#' * level} {inner}" if level <= 3 and "\n" not in inner else self.bold(inner)

    def code_block(self, code: str, language: str) -> str:
        return f"```{language}\n{apart(code, 3)}\n```"


def _bars(part: str) -> int:
    return sum(bool(found[2]) for found in CODE_OR_SPOILER.finditer(part))
