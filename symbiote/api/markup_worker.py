"""The process behind `Markup`. It makes HTML that can do nothing: no script, no style, and nothing that loads."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import lru_cache
from html import escape

import nh3
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from symbiote.security.worker_loop import serve

LONGEST_HIGHLIGHTED = 10_000
CPU_SECONDS = 1.0
GROWTH, ALLOWANCE = 30, 2000
"""The HTML may be so many times as long as its source, and so many characters more."""
TAGS = "a blockquote br code em h1 h2 h3 h4 h5 h6 hr li ol p pre s span strong table tbody td th thead tr ul"


@lru_cache(maxsize=64)  # A draft is rendered again and again.
def _code(code: str, language: str, _attributes: str) -> str:
    try:
        lexer = get_lexer_by_name(language, stripnl=False)
    except ClassNotFound:
        return ""
    return highlight(code, lexer, HtmlFormatter(nowrap=True)) if len(code) <= LONGEST_HIGHLIGHTED else ""


def _image(renderer: RendererHTML, tokens: Sequence[Token], at: int, *_: object) -> str:
    """A link, since loading a picture tells its host whatever the address holds."""
    return f'<a href="{escape(str(tokens[at].attrs["src"]))}">[picture: {escape(tokens[at].content or "open")}]</a>'


def _parser(highlighter: Callable[[str, str, str], str] | None) -> MarkdownIt:
    parser = MarkdownIt("gfm-like", {"html": False, "breaks": True, "highlight": highlighter})
    assert parser.linkify
    parser.linkify.set({"fuzzy_link": False})  # or notes.md would be a link to Moldova
    parser.add_render_rule("image", _image)
    return parser


_coloured, _plain = _parser(_code), _parser(None)
_cleaner = nh3.Cleaner(
    tags=set(TAGS.split()),
    attributes={"a": {"href"}, "span": {"class"}, "code": {"class"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
    link_rel="noopener noreferrer nofollow",
    set_tag_attribute_values={"a": {"target": "_blank"}},
)


def render(markdown: str) -> str:
    """Without colours if they take too much time or room. Empty if the rest does too."""
    most, html = GROWTH * len(markdown) + ALLOWANCE, ""
    with suppress(TimeoutError):
        with _cpu_limit():
            tokens = _plain.parse(markdown)
        if _attributes_size(tokens) > most:  # Each use of a reference copies its address.
            return ""
        with _cpu_limit():
            html = _cleaner.clean(_plain.renderer.render(tokens, _plain.options, {}))
        if len(html) > most:
            return ""
        if any(token.type == "fence" and token.info for token in tokens):
            with _cpu_limit():
                coloured = _cleaner.clean(_coloured.renderer.render(tokens, _coloured.options, {}))
            html = coloured if len(coloured) <= most else html
    return html


def _attributes_size(tokens: Sequence[Token]) -> int:
    return sum(len(str(value)) for token in tokens for child in token.children or () for value in child.attrs.values())


@contextmanager
def _cpu_limit() -> Iterator[None]:
    """A signal also ends a regular expression's search. Windows has no such timer, so there the daemon kills us."""
    if sys.platform == "win32":
        yield
    else:
        signal.signal(signal.SIGPROF, _time_out)
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)


def _time_out(*_: object) -> None:
    raise TimeoutError


if __name__ == "__main__":
    serve(lambda request, _: render(request["markdown"]))
