"""Streams an answer to a session's watchers, holding back what may become a secret or a silence marker."""

from symbiote.agent.session import Session
from symbiote.agent.silence import safe_to_stream
from symbiote.core.events import Delta, ModelFailed, Reset
from symbiote.core.text import well_formed


class LiveDraft:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._redact = session.journal.redact
        self._text = ""

    def add(self, text: str) -> None:
        self._text += text
        whole = self._redact(well_formed(self._text)).removesuffix("\ufffd")  # half of a pair, so far
        safe = safe_to_stream(whole[: len(whole) - self._redact.unfinished(whole)])
        if not self._session.draft.startswith(safe):
            self.show(safe)

    def reset(self) -> None:
        self._text = ""
        self.show("")

    def failed(self, provider: str, error: str) -> None:
        """Guests can read their own sessions' events, so only the owner's private chats get the details."""
        self.reset()
        if not self._session.private:
            provider, error = "", "A request to a model failed."
        self._session.record(ModelFailed(error, attempt=True, provider=provider))

    def show(self, text: str) -> None:
        """Bring the watchers to exactly this text."""
        if not text.startswith(self._session.draft):
            self._session.publish(Reset())
        if more := text[len(self._session.draft) :]:
            self._session.publish(Delta(more))
