"""A table as the service can show it: as a table, aligned in a code block, or row by row."""

from collections.abc import Callable

from markdown_it.token import Token
from rich.cells import cell_len

from symbiote.channels.markdown.document import Builder

Cell = list[Token]
Inline = Callable[[Cell], None]
GAP = "  "
LONGEST_LABEL = 80
"""Of a header, after the first row."""


def write(out: Builder, rows: list[list[Cell]], width: int | None, inline: Inline) -> None:
    if width is None:
        _native(out, rows, inline)
        return
    texts = [["".join(token.content for token in cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*texts, strict=True)]
    # A code block would lose a link's address.
    linked = any(token.type in ("link_open", "image") for row in rows for cell in row for token in cell)
    if sum(widths) + len(GAP) * (len(widths) - 1) <= width and not linked:
        _aligned(out, texts, widths)
    else:
        _row_by_row(out, rows, texts[0], inline)


def _native(out: Builder, rows: list[list[Cell]], inline: Inline) -> None:
    with out.node("table"):
        for row in rows:
            with out.node("row"):
                for cell in row:
                    with out.node("cell"):
                        inline(cell)
                        out.write(" ")  # An empty cell keeps its place.
            out.write("\n")


def _aligned(out: Builder, texts: list[list[str]], widths: list[int]) -> None:
    lines = (
        GAP.join(text + " " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True)).rstrip()
        for row in (texts[0], ["-" * width for width in widths], *texts[1:])
    )
    with out.node("code_block"):
        out.write("\n".join(lines))


def _row_by_row(out: Builder, rows: list[list[Cell]], header: list[str], inline: Inline) -> None:
    """A line for each cell, after its header. The header of an empty column comes last, by itself."""
    unused = {column for column, cell in enumerate(rows[0]) if cell}
    for row in rows[1:]:
        with out.node("paragraph"):
            for count, column in enumerate(column for column, cell in enumerate(row) if cell):
                if count:
                    out.text("\n")
                if column in unused or header[column]:
                    with out.node("bold"):
                        if column in unused:
                            inline(rows[0][column])
                        else:
                            out.text(header[column][:LONGEST_LABEL])
                    out.text(": ")
                    unused.discard(column)
                inline(row[column])
        out.write("\n")
    for column in sorted(unused):
        with out.node("paragraph"), out.node("bold"):
            inline(rows[0][column])
        out.write("\n")
