"""The running turn, as a session's events leave it."""

from dataclasses import dataclass, field

from symbiote.agent.session.progress import Progress
from symbiote.agent.session.silence import needs_words, spoken
from symbiote.core import events as ev
from symbiote.core.asides import is_filler, said_once
from symbiote.core.inbound import Inbound


@dataclass
class Turn:
    opener: Inbound
    began: int
    messages: list[Inbound] = field(default_factory=list)
    """What the model has been shown in this turn, all answered by its one reply."""
    steps: int = 0
    """Since the last blink."""
    blinks: int = 0
    replies: int = 0
    progress: Progress = field(default_factory=Progress)
    held: ev.ApprovalAsked | None = None
    decisions: dict[str, str] = field(default_factory=dict)
    described: dict[str, str] = field(default_factory=dict)
    """How each held call was put to the owner."""
    sources: list[str] = field(default_factory=list)
    """Where the untrusted material came from that this turn itself brought in. Neither a fold nor a summary ends it."""
    read_private: bool = False
    """One of its calls read the owner's private data."""
    followed: int = 0
    """How many links it has followed out of untrusted content."""
    compacted: bool = False
    crashes: int = 0
    paused: bool = False
    delayed: bool = False
    asides: list[str] = field(default_factory=list)
    """What the model has said beside its calls, which goes out with the turn's reply."""
    answer: str | None = None
    replied: bool = False
    nudged: bool = False
    """The model has been told once that silence is no answer here."""
    sent: list[str] = field(default_factory=list)
    """What its own calls have sent to this chat."""
    files: dict[str, ev.SentFile] = field(default_factory=dict)
    """What goes out with its reply, by id."""

    @property
    def tainted(self) -> bool:
        return bool(self.sources)

    @property
    def owner_words(self) -> str:
        """What the owner said in this turn, or had a clean context say for them. Quotes are no part of it."""
        return "\n".join(each.text for each in self.messages if each.sender.is_owner and not each.untrusted)

    @property
    def owes_words(self) -> bool:
        return not (self.sent or self.files) and any(map(needs_words, self.messages))

    @property
    def hops(self) -> int:
        return max(message.hops for message in (self.opener, *self.messages))

    def after_asides(self, ending: str) -> str:
        """The whole reply: what was said beside calls, without filler, and then the ending."""
        said = [text for text in map(spoken, self.asides) if not is_filler(text)]
        if not said or (self.opener.traits.routine and not spoken(ending)):  # It found nothing to tell.
            return ending
        return said_once([*said, spoken(ending)])

    def takes(self, message: Inbound) -> bool:
        """Whether this message joins the turn, and may stop it, rather than wait for the next."""
        if not message.traits.joins_turn:
            return message.id == self.opener.id
        return message.sender.is_owner or message.sender == self.opener.sender
