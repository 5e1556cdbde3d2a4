"""Markdown in WhatsApp's own formatting, which has no escapes and no masked links."""

from symbiote.channels.markdown.marks import MarksRenderer


class WhatsAppRenderer(MarksRenderer):
    table_width = 26  # More would wrap on a phone.
