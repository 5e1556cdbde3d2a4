"""A reply as Matrix takes it: each message once as plain text and once as HTML."""

import json
import re

from symbiote.channels.markdown import HtmlRenderer, Piece, Renderer
from symbiote.channels.matrix.api import Json

MOST_BYTES = 44_000
"""An event holds 65,536 bytes, and encryption makes its content a third longer."""
PLAIN = Renderer()


def contents(markdown: str) -> list[Json]:
    html = MatrixHtml()
    return [html.content(piece) for piece in html.pieces(markdown)]


def quiet(body: str) -> str:
    """Older servers and clients notify everybody at these letters, whatever `m.mentions` says."""
    return re.sub(r"(?<!\w)@(?=room\b)", "@\u2060", body, flags=re.I)


class MatrixHtml(HtmlRenderer):
    limit = 20_000
    table_width = None

    def content(self, piece: Piece) -> Json:
        body, html = quiet(PLAIN.render(piece)), self.render(piece)
        return {"msgtype": "m.text", "body": body, "format": "org.matrix.custom.html", "formatted_body": html}

    def fits(self, piece: Piece) -> bool:
        """Measured as nio writes it, where a character outside ASCII takes 6 or 12 bytes."""
        return len(json.dumps(self.content(piece))) <= MOST_BYTES

    def text(self, text: str) -> str:
        return super().text(text).replace("\n", "<br>")

    def link(self, label: str, url: str) -> str:
        """A link to a user would be shown as a mention."""
        if re.match(r"https://matrix\.to/#/(@|%40)", url, re.I):
            return label if label == self.text(url) else f"{label} ({self.text(url)})"
        return super().link(label, url)

    def paragraph(self, inner: str) -> str:
        return f"<p>{inner}</p>"

    def heading(self, inner: str, level: int) -> str:
        return f"<h{level}>{inner}</h{level}>"

    def item(self, inner: str, number: int | None) -> str:
        """Its first paragraph goes without the tag, which would space the list out."""
        return "<li>" + re.sub(r"^<p>(.*?)</p>", r"\1", inner) + "</li>"

    def items(self, items: list[str], start: int | None) -> str:
        return f"<ul>{''.join(items)}</ul>" if start is None else f'<ol start="{start}">{"".join(items)}</ol>'

    def rule(self) -> str:
        return "<hr>"

    def table(self, rows: list[list[str]], headed: bool) -> str:
        lines = []
        for index, row in enumerate(rows):
            tag = "th" if headed and not index else "td"
            lines.append("<tr>" + "".join(f"<{tag}>{cell.strip()}</{tag}>" for cell in row) + "</tr>")
        return f"<table>{''.join(lines)}</table>"
