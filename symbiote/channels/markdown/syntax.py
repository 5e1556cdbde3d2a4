"""The Markdown that is read: CommonMark with tables and strikethrough, less whatever would swallow words."""

import re

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph, table
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

DEEPEST = 14
"""Levels of blocks. At 20 the parser would drop the text."""
LONGEST, MOST_TOKENS, MOST_STEPS = 250_000, 30_000, 50_000
"""They count work and not time, since a reply must be cut in the same places on every attempt to send it."""
VERBATIM = re.compile(
    r"""
      \n                                                        # keeps the next line's indentation
    | (?:(?<=http)|(?<=https))://[^\s<>`]*[^\s<>`*_~.,;:!?)\]"']  # the rest of an address
    | (?<=[A-Za-z0-9])\*(?=[A-Za-z0-9])                         # 2*3*4
    | (?<=[0-9])\*\*(?=[0-9])                                   # 2**8
    | (?<=/)\*{1,2}(?=/|\.\w) | (?<![^\s/])\*(?=\.\w)           # src/**/*.py
    | (?<=[/.])_\w*+(?=[/.(]\S) | (?<=[/.])__[a-z]+__           # a/_b_/c, x.__len__
    | __[a-z]+__(?=[/(]|\.\w) | __(?:init|main|name|pycache)__
    """,
    re.VERBOSE,
)


class TooComplex(Exception):
    """Reading the marks would take too long."""


def _count_step(state: StateBlock | StateInline, *_: object) -> bool:
    state.env["steps"] = state.env.get("steps", 0) + 1
    if state.env["steps"] > MOST_STEPS or len(state.tokens) > MOST_TOKENS or len(state.src) > LONGEST:
        raise TooComplex
    return False


def _verbatim(state: StateInline, silent: bool) -> bool:
    # A silent call looks for the end of a link's label, which an address must not run over.
    if silent or not (found := VERBATIM.match(state.src, state.pos, state.posMax)):
        return False
    state.push("text", "", 0).content = found[0]
    state.pos = found.end()
    return True


def _too_deep(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    return state.level >= DEEPEST and paragraph(state, start, end, silent)


def _table(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Cells beyond the header's join the last one, where the standard drops them."""
    first = len(state.tokens)
    if not table(state, start, end, silent):
        return False
    line = start
    cells: list[Token] = []
    for token in state.tokens[first:]:
        if token.type == "tr_open" and token.map:
            line, cells = token.map[0], []
        elif token.type == "inline":
            cells.append(token)
        elif token.type == "tr_close":
            row = state.src[state.bMarks[line] + state.tShift[line] : state.eMarks[line]].strip()
            written = re.split(r"(?<!\\)\|", re.sub(r"^\||(?<!\\)\|$", "", row))
            if len(written) > len(cells):
                cells[-1].content = "|".join(written[len(cells) - 1 :]).strip()
    return True


class Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Any other link stays as it was written."""
        return url.lower().startswith(("http://", "https://", "mailto:", "tel:"))


# Reference links stay as written too: an unused definition would vanish, and a long one could be copied without end.
PARSER = Parser("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("reference")
PARSER.block.ruler.at("table", _table, {"alt": ["paragraph"]})
PARSER.block.ruler.before("table", "too_deep", _too_deep)
PARSER.inline.ruler.after("text", "verbatim", _verbatim)
PARSER.block.ruler.before("too_deep", "count", _count_step, {"alt": ["paragraph", "blockquote"]})
PARSER.inline.ruler.before("text", "count", _count_step)
PARSER.parse("a")  # Builds the parser's caches before threads share it.
