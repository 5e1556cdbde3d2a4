"""What a mail rule is to those who ask for one."""

from dataclasses import dataclass
from typing import Literal, Protocol

from symbiote.core.schedule import PermitView, RunView


@dataclass(frozen=True, kw_only=True)
class Terms:
    """Each filter that is given must hold."""

    prompt: str
    name: str = ""
    sender: str = ""
    to: str = ""
    subject: str = ""
    words: str = ""
    folder: str = "INBOX"
    quiet_hours: bool = True

    def filter_in_words(self) -> str:
        parts = {"from": self.sender, "to": self.to, "about": self.subject, "with": self.words}
        return " ".join([f"Mail in {self.folder}", *(f'{key} "{text}"' for key, text in parts.items() if text)])


@dataclass(frozen=True, kw_only=True)
class MailRuleView(Terms):
    id: str
    filter: str
    """In words."""
    state: Literal["starting", "watching", "waiting", "failing"]
    detail: str
    """Why it waits or fails."""
    runs: list[RunView]
    """The newest first."""
    permits: list[PermitView]


class MailRules(Protocol):
    async def create(self, terms: Terms, source: str = "") -> MailRuleView:
        """The same terms again make no second rule. `source` is that of the call which gives the words."""

    def all(self) -> list[MailRuleView]: ...

    async def check(self) -> None:
        """Look for new mail now."""

    async def delete(self, rule_id: str) -> None: ...
