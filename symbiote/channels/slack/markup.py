"""Markdown as Slack's mrkdwn. Every mention starts with `<`, so escaping that leaves the model none."""

import html
import re

from symbiote.channels.markdown.marks import MarksRenderer
from symbiote.channels.markdown.renderer import apart
from symbiote.channels.slack.places import Json

LIMIT = 3000
"""Of a section block, which is less than that of a message's text."""
PAIR = re.compile(r"(?<!\S)([*_~])(?=\S)[^\n`]{1,200}?(?<=\S)\1+(?![\w/])")


class SlackRenderer(MarksRenderer):
    limit = LIMIT

    def text(self, text: str) -> str:
        """Marks have no escape, so text that Slack would take for a pair of them is set as code."""
        return PAIR.sub(r"`\g<0>`", _escape(apart(text, 3)))

    def code(self, code: str) -> str:
        return super().code(_escape(code))

    def code_block(self, code: str, language: str) -> str:
        return super().code_block(_escape(code), language)

    def address(self, url: str) -> str:
        return f"<{_escape(url).replace('|', '%7C')}>"

    def link(self, label: str, url: str) -> str:
        return super().link(label, url) if "\n" in label else f"{self.address(url)[:-1]}|{label}>"


class UnlinkedRenderer(SlackRenderer):
    """For drafts and edits, since an edit cannot switch previews off."""

    def address(self, url: str) -> str:
        return _escape(url)

    def link(self, label: str, url: str) -> str:
        return f"{label} ({self.address(url)})"


def section(text: str) -> Json:
    """Unless it is verbatim, Slack makes links of addresses and a mention of a plain @here."""
    return {"type": "section", "text": {"type": "mrkdwn", "text": text, "verbatim": True}}


def _escape(text: str) -> str:
    return html.escape(text, quote=False)
