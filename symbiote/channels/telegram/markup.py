"""Markdown as Telegram's HTML."""

import asyncio
import re
from html import unescape

from symbiote.channels.markdown import HtmlRenderer, Piece, utf16_length

LIMIT = 4096
MOST_ENTITIES = 100
"""Telegram drops a message's further marks, and with them the addresses of links."""


class TelegramHtml(HtmlRenderer):
    limit = LIMIT

    def length(self, rendered: str) -> int:
        """Tags do not count. Addresses do, so that the part also fits as plain text."""
        return utf16_length(plain(rendered))

    def fits(self, piece: Piece) -> bool:
        rendered = self.render(piece)
        return rendered.count("</") <= MOST_ENTITIES and self.length(rendered) <= self.limit

    def address(self, url: str) -> str:
        return self.text(url)  # Telegram makes it a link.

    def link(self, label: str, url: str) -> str:
        # Telegram allows no code within a link, and drops an address that is not on the web.
        label = re.sub(r"</?code>", "", label)
        if url.lower().startswith("http"):
            return super().link(label, url)
        target = self.text(url.partition(":")[2])
        return label if label == target else f"{label} ({target})"


class DraftHtml(TelegramHtml):
    """A draft cannot switch previews off, and a preview would send its address to the site. So it holds none."""

    def text(self, text: str) -> str:
        return super().text(re.sub(r"\.(?=\w)", ".\u200b", text))

    def link(self, label: str, url: str) -> str:
        return label


async def render(markdown: str) -> list[str]:
    """The messages. The parser loads and runs off the event loop."""
    return await asyncio.to_thread(TelegramHtml().parts, markdown)


async def render_draft(markdown: str) -> str:
    return await asyncio.to_thread(DraftHtml().draft, markdown)


def plain(html: str) -> str:
    """A rendered message without its marks."""
    return unescape(re.sub(r"<[^>]*>", "", re.sub(r'(?s)<a href="([^"]*)">(.*?)</a>', r"\2 (\1)", html)))
