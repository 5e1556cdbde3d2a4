"""The tags that services with HTML messages have in common. Lines and lists are laid out as plain text."""

from html import escape

from symbiote.channels.markdown.renderer import Renderer


class HtmlRenderer(Renderer):
    def text(self, text: str) -> str:
        return escape(text, quote=False)

    def bold(self, inner: str) -> str:
        return f"<b>{inner}</b>"

    def italic(self, inner: str) -> str:
        return f"<i>{inner}</i>"

    def strike(self, inner: str) -> str:
        return f"<s>{inner}</s>"

    def code(self, code: str) -> str:
        return f"<code>{escape(code, quote=False)}</code>"

    def address(self, url: str) -> str:
        return self.link(self.text(url), url)

    def link(self, label: str, url: str) -> str:
        return f'<a href="{escape(url)}">{label}</a>'

    def code_block(self, code: str, language: str) -> str:
        if not language:
            return f"<pre>{self.code(code)}</pre>"
        return f'<pre><code class="language-{language}">{escape(code, quote=False)}</code></pre>'

    def quote(self, inner: str) -> str:
        return f"<blockquote>{inner}</blockquote>"
