"""The model's Markdown as a chat service shows it: one parse, and a small renderer for each service."""

from symbiote.channels.markdown.document import Piece
from symbiote.channels.markdown.html import HtmlRenderer
from symbiote.channels.markdown.renderer import Renderer, utf16_length

__all__ = ["HtmlRenderer", "Piece", "Renderer", "utf16_length"]
