"""From markdown-it's tokens to a document."""

import re
from collections.abc import Callable, Iterator, Sequence

from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from symbiote.channels.markdown import tables
from symbiote.channels.markdown.document import Builder, Document
from symbiote.channels.markdown.syntax import PARSER, TooComplex

MARKS = {"strong_open": "bold", "em_open": "italic", "s_open": "strike"}
LANGUAGE = re.compile(r"[A-Za-z0-9_+#.-]{1,20}(?!\S)")


def parse(markdown: str, table_width: int | None, can_link: Callable[[str], bool]) -> Document:
    """Tables stay tables if there is no `table_width`. An address that fails `can_link` is written out as text."""
    try:
        tokens = PARSER.parse(markdown)
    except TooComplex:
        return _as_written(markdown)
    reader = Reader(re.split(r"\r\n?|\n", markdown), table_width, can_link)
    for token in tokens:  # The tree is of blocks alone: thousands of nested marks would overflow the stack.
        token.meta["inline"], token.children = token.children or [], None
    reader.blocks(SyntaxTreeNode(tokens))
    if (document := reader.out.finish()).text.strip():
        return document
    return _as_written(markdown)  # Marks around nothing, such as a lone "#", were meant as text.


def _as_written(markdown: str) -> Document:
    out = Builder()
    with out.node("paragraph"):
        out.text(markdown.strip())
    return out.finish()


def _content(node: SyntaxTreeNode) -> list[Token]:
    return list(node.children[0].meta["inline"])


class Reader:
    def __init__(self, lines: list[str], table_width: int | None, can_link: Callable[[str], bool]) -> None:
        self._lines, self._table_width, self._can_link = lines, table_width, can_link
        self.out = Builder()

    def blocks(self, parent: SyntaxTreeNode) -> None:
        for index, node in enumerate(parent.children):
            if index:
                self.out.write("\n")
            self._block(node, bool(node.map and self._lines[node.map[0] - 1].strip("> \t")))

    def _block(self, node: SyntaxTreeNode, tight: bool) -> None:
        out = self.out
        match node.type:
            case "paragraph" | "heading":
                with out.node(node.type, node.tag[1:], tight):
                    self._inline(_content(node))
            case "fence" | "code_block":
                self._code(node.content.removesuffix("\n"), node.info.strip(), tight)
            case "blockquote":  # Few services can show a quote within a quote.
                with out.node("group" if out.within("quote") else "quote", tight=tight):
                    self.blocks(node)
            case "bullet_list" | "ordered_list":
                with out.node("list", tight=tight):
                    self._items(node.children)
            case "hr":
                with out.node("rule", tight=tight):
                    out.write("—")
            case "table":
                rows = [[_content(cell) for cell in row.children] for part in node.children for row in part.children]
                with out.node("group", tight=tight):
                    tables.write(out, rows, self._table_width, self._inline)

    def _code(self, code: str, info: str, tight: bool) -> None:
        language = found[0] if (found := LANGUAGE.match(info)) else ""
        if caption := info.removeprefix(language).strip():
            with self.out.node("paragraph", tight=tight):
                self.out.text(caption)
            self.out.write("\n")
        with self.out.node("code_block", language, tight or bool(caption)):
            self.out.write(code)

    def _items(self, items: Sequence[SyntaxTreeNode]) -> None:
        for index, item in enumerate(items):
            number = item.info
            if index:
                self.out.write("\n")
                if number and number == items[0].info:  # "1." on every line asks to be counted.
                    number = str(int(number) + index)
            if item.children:
                with self.out.node("item", number):
                    self.blocks(item)
            else:  # "42." alone is an answer, not a list.
                with self.out.node("paragraph"):
                    self.out.text(number + item.markup)

    def _inline(self, tokens: list[Token]) -> None:
        self._until_closed(iter(tokens))

    def _until_closed(self, tokens: Iterator[Token]) -> None:
        out, repeated = self.out, 0
        for token in tokens:
            if mark := MARKS.get(token.type):
                if out.within(mark) or (mark == "bold" and out.within("heading")):
                    repeated += 1
                else:
                    with out.node(mark):
                        self._until_closed(tokens)
            elif token.nesting < 0:
                if not repeated:
                    return
                repeated -= 1
            elif token.type == "link_open":
                self._link("link", token, tokens)
            elif token.type == "image":
                self._link("image", token, iter(token.children or ()))
            elif token.type == "code_inline":
                with out.node("code"):
                    out.write(token.content)
            else:
                out.text("\n" if token.type.endswith("break") else token.content)

    def _link(self, kind: str, token: Token, label: Iterator[Token]) -> None:
        out, url = self.out, str(token.attrs.get("href") or token.attrs.get("src") or "")
        live = bool(url) and not out.within("link", "image") and self._can_link(url)
        with out.node(kind if live else "span", url):
            start = out.size
            self._until_closed(label)
            if out.size == start:
                out.text(url)
            elif url and not live and token.markup != "autolink":
                out.text(f" ({url})")
        if title := token.attrs.get("title"):
            out.text(f" ({title})")
