"""The base of every channel's renderer. By itself it writes plain text."""

import re
from collections.abc import Callable, Iterator

from symbiote.channels.markdown.cutting import cut
from symbiote.channels.markdown.document import Node, Piece

LONGEST_ADDRESS = 2000


def utf16_length(text: str) -> int:
    """As most services count: an emoji may be two."""
    return len(text.encode("utf-16-le", "replace")) // 2


def apart(code: str, fence: int) -> str:
    """For a service whose code ends at any `fence` backticks: a zero-width space breaks up each such run."""
    return re.sub(f"`{{{fence},}}", lambda run: "\u200b".join(run[0]), code)


class Renderer:
    """A channel overrides the hooks that differ. `inner` and `label` are rendered; other arguments are raw.

    A hook is called many times while the cuts are sought, so it keeps no state.
    """

    limit = 4000
    """The most that `length` may give for one message."""
    table_width: int | None = 40
    """A table up to this wide is aligned in a code block; a wider one goes row by row. None calls `table`."""

    def __init__(self, limit: int | None = None) -> None:
        self.limit = limit or self.limit

    def parts(self, markdown: str) -> list[str]:
        """The messages, each valid by itself and within the limit. Blank text gives none."""
        return [self.render(piece) for piece in self.pieces(markdown)]

    def draft(self, markdown: str) -> str:
        """The first message of an unfinished reply, at a cost that does not grow with the reply."""
        piece = next(self.pieces(markdown[: 2 * self.limit]), None)
        return self.render(piece) if piece else ""

    def pieces(self, markdown: str) -> Iterator[Piece]:
        """For a service that wants each message in two forms: any renderer can `render` these."""
        from symbiote.channels.markdown.parse import parse

        return cut(parse(markdown, self.table_width, self._can_link), self.limit, self.fits)

    def render(self, piece: Piece) -> str:
        root = piece.document.root
        return self.text(piece.text(root)) if piece.bare else self._node(root, piece)

    def fits(self, piece: Piece) -> bool:
        return self.length(self.render(piece)) <= self.limit

    def length(self, rendered: str) -> int:
        return utf16_length(rendered)

    def text(self, text: str) -> str:
        """Escape plain text, which may hold line breaks."""
        return text

    def bold(self, inner: str) -> str:
        return inner

    def italic(self, inner: str) -> str:
        return inner

    def strike(self, inner: str) -> str:
        return inner

    def code(self, code: str) -> str:
        return self.text(code)

    def address(self, url: str) -> str:
        """A link whose label is its address."""
        return self.text(url)

    def link(self, label: str, url: str) -> str:
        """`url` is http, https, mailto or tel, and percent-encoded: it has no space, quote mark or angle bracket."""
        if label == self.text(url.removeprefix("mailto:").removeprefix("tel:")):
            return label
        return f"{label} ({self.address(url)})"

    def image(self, label: str, url: str) -> str:
        """A link, since a service that fetched the picture would let a fooled model leak data in the address."""
        return self.link(label, url)

    def paragraph(self, inner: str) -> str:
        return inner

    def heading(self, inner: str, level: int) -> str:
        return self.bold(inner)

    def code_block(self, code: str, language: str) -> str:
        """`code` has no final line break. `language` is empty, or letters, digits and `_+#.-`."""
        return self.text(code)

    def quote(self, inner: str) -> str:
        """Never within another quote."""
        return "> " + inner.replace("\n", "\n> ")

    def item(self, inner: str, number: int | None) -> str:
        """The item's first lines. Code blocks, and what follows them, come after it unindented."""
        return ("- " if number is None else f"{number}. ") + inner.replace("\n", "\n  ")

    def items(self, items: list[str], start: int | None) -> str:
        """A list around its rendered items. `start` is None for bullets."""
        return "\n".join(items)

    def rule(self) -> str:
        return "———"

    def table(self, rows: list[list[str]], headed: bool) -> str:
        """Rendered cells. The rest of a table that was cut is not `headed`."""
        return "\n".join(" | ".join(row) for row in rows)

    def _can_link(self, url: str) -> bool:
        return len(url) <= LONGEST_ADDRESS and self.length(self.link("a", url)) <= self.limit // 2

    def _node(self, node: Node, piece: Piece) -> str:
        match node.kind:
            case "text":
                return self.text(piece.text(node))
            case "code":
                return self.code(piece.text(node))
            case "code_block":
                return self.code_block(piece.text(node), node.value)
            case "rule":
                return self.rule()
            case "root" | "group":
                return self._blocks(piece.children(node), piece)
            case "quote":
                return self.quote(self._blocks(piece.children(node), piece))
            case "list":
                return self._list(piece.children(node), piece)
            case "table":
                rows = [[self._node(cell, piece) for cell in piece.children(row)] for row in piece.children(node)]
                return self.table(rows, node.start >= piece.start)
            case "link" | "image" if piece.text(node) == node.value:
                return self.address(node.value)
        inner = "".join(self._node(child, piece) for child in piece.children(node))
        match node.kind:
            case "paragraph":
                return self.paragraph(inner)
            case "heading":
                return _around(inner, lambda words: self.heading(words, int(node.value)))
            case "link":
                return self.link(inner, node.value)
            case "image":
                return self.image(inner, node.value)
            case "bold" | "italic" | "strike":
                return _around(inner, getattr(self, node.kind))
        return inner

    def _blocks(self, nodes: list[Node], piece: Piece) -> str:
        return "".join(
            (("\n" if node.tight else "\n\n") if index else "") + self._node(node, piece)
            for index, node in enumerate(nodes)
        )

    def _list(self, nodes: list[Node], piece: Piece) -> str:
        """Indenting an item would change the code in it, so the list pauses for each code block."""
        shown: list[str] = []
        run: list[str] = []
        start = None
        for node in nodes:
            blocks = piece.children(node) if node.kind == "item" else [node]
            head = 0
            if node.kind == "item" and node.start >= piece.start:  # The rest of a cut item gets no second marker.
                head = next((at for at, block in enumerate(blocks) if _has_code(block, piece)), len(blocks))
                number = int(node.value) if node.value else None
                start = start if run else number
                run.append(self.item(self._blocks(blocks[:head], piece), number))
            if blocks[head:]:
                if run:
                    shown.append(self.items(run, start))
                shown.append(self._blocks(blocks[head:], piece))
                run = []
        return "\n".join([*shown, self.items(run, start)] if run else shown)


def _has_code(node: Node, piece: Piece) -> bool:
    if node.kind in ("paragraph", "heading"):
        return False
    return node.kind == "code_block" or any(_has_code(child, piece) for child in piece.children(node))


def _around(inner: str, mark: Callable[[str], str]) -> str:
    """Spaces stay outside, since a mark next to one does not count."""
    if not (words := inner.strip()):
        return inner
    before, _, after = inner.partition(words)
    return before + mark(words) + after
