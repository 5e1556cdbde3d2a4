"""Markdown as HTML that can do nothing: no script, no style, and nothing that loads."""

from collections.abc import Sequence
from html import escape

import nh3
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

LONGEST, LONGEST_HIGHLIGHTED = 100_000, 10_000  # Past these, parsers' worst cases would hold up the daemon.
TAGS = "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s span strong table tbody td th thead tr ul"


def _code(code: str, language: str, _attributes: str) -> str:
    try:
        lexer = get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return ""
    return highlight(code, lexer, HtmlFormatter(nowrap=True)) if len(code) <= LONGEST_HIGHLIGHTED else ""


def _image(renderer: RendererHTML, tokens: Sequence[Token], at: int, *_: object) -> str:
    """A link, since loading a picture tells its host whatever the address holds."""
    return f'<a href="{escape(str(tokens[at].attrs["src"]))}">[picture: {escape(tokens[at].content or "open")}]</a>'


_parser = MarkdownIt("gfm-like", {"html": False, "breaks": True, "highlight": _code})
assert _parser.linkify
_parser.linkify.set({"fuzzy_link": False})  # or notes.md would be a link to Moldova
_parser.add_render_rule("image", _image)
_cleaner = nh3.Cleaner(
    tags=set(TAGS.split()),
    attributes={"a": {"href"}, "span": {"class"}, "code": {"class"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
    link_rel="noopener noreferrer nofollow",
    set_tag_attribute_values={"a": {"target": "_blank"}},
)


def render(markdown: str) -> str:
    return f"<pre>{escape(markdown)}</pre>" if len(markdown) > LONGEST else _cleaner.clean(_parser.render(markdown))
