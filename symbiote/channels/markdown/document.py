"""A parsed reply: its words as one string, and a tree that says what each stretch of them is."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field


@dataclass(slots=True)
class Node:
    kind: str
    start: int = 0
    end: int = 0
    value: str = ""
    """A link's address, a code block's language, a heading's level or an item's number."""
    tight: bool = False
    """No blank line goes before this block."""
    children: list["Node"] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Document:
    text: str
    root: Node
    unbroken: list[Node]
    """Code and links, in order. A cut avoids them."""


@dataclass(frozen=True, slots=True)
class Piece:
    """The stretch of a document that makes one message. Any stretch renders with its marks closed."""

    document: Document
    start: int
    end: int
    bare: bool = False
    """Without marks, because they alone would fill the message."""

    def text(self, node: Node) -> str:
        return self.document.text[max(node.start, self.start) : min(node.end, self.end)]

    def children(self, node: Node) -> list[Node]:
        first = bisect_right(node.children, self.start, key=lambda child: child.end)
        return node.children[first : bisect_left(node.children, self.end, key=lambda child: child.start)]


class Builder:
    def __init__(self) -> None:
        self._texts: list[str] = []
        self.size = 0
        self._open = [Node("root")]
        self._unbroken: list[Node] = []

    def within(self, *kinds: str) -> bool:
        return any(node.kind in kinds for node in self._open)

    @contextmanager
    def node(self, kind: str, value: str = "", tight: bool = False) -> Iterator[None]:
        node = Node(kind, self.size, value=value, tight=tight)
        self._open.append(node)
        yield
        self._open.pop()
        node.end = self.size
        if node.end > node.start:
            self._open[-1].children.append(node)
            if kind in ("code_block", "code", "link", "image") and not self.within("link", "image"):
                self._unbroken.append(node)

    def write(self, text: str) -> None:
        """Add to the open node's own text. Between blocks it is not shown, and marks a place to cut."""
        self._texts.append(text)
        self.size += len(text)

    def text(self, text: str) -> None:
        siblings, start = self._open[-1].children, self.size
        self.write(text)
        if siblings and siblings[-1].kind == "text" and siblings[-1].end == start:
            siblings[-1].end = self.size
        elif text:
            siblings.append(Node("text", start, self.size))

    def finish(self) -> Document:
        self._open[0].end = self.size
        return Document("".join(self._texts), self._open[0], self._unbroken)
