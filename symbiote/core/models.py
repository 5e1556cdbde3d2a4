"""What the loop asks of a model, and the Protocols that answer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from symbiote.core.errors import Busy, SymbioteError
from symbiote.core.messages import AssistantMessage, Image, Message


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema of type object."""


def _no_images(image: Image) -> None:
    return None


@dataclass(frozen=True, kw_only=True)
class ModelRequest:
    system: str
    messages: Sequence[Message]
    """Always valid: every call is followed by its result, and no assistant message is empty."""
    tools: Sequence[ToolSpec] = ()
    max_tokens: int
    temperature: float | None = None
    """Left out for a model that takes none."""
    read_image: Callable[[Image], bytes | None] = _no_images
    """None if the blob is gone."""
    input_tokens: int = 0
    """An estimate, for the window."""
    prefer: str = ""
    """The label of the provider to try first."""
    session_id: str = ""
    cause: str = "chat"
    """What the spend is booked under."""
    for_guest: bool = False
    """It counts against the guests' share of the daily cap."""
    optional: bool = False
    """The caller can do without an answer, so no provider is tried twice."""
    squeezed: bool = False
    """It cannot be made shorter, so a provider that finds it too long is passed over."""
    needs_sight: bool = False
    """It is about its pictures, so a provider that cannot take them is passed over."""
    short_system: Callable[[], str] | None = None
    """The system prompt for a small model, without rules and markup. It is built only if one is asked."""
    may_stay_silent: bool = False
    schema: Mapping[str, Any] | None = None
    """A JSON Schema that the reply's text must follow."""


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    """All of the prompt, cached or not."""
    output_tokens: int = 0
    """Reasoning included."""
    cached_tokens: int = 0
    """The part of the prompt that was read from the provider's cache."""
    cache_write_tokens: int = 0
    usd: float | None = None
    """What the service itself says that the request cost."""


@dataclass(frozen=True)
class ModelReply:
    message: AssistantMessage
    usage: Usage
    model: str
    state: Mapping[str, str] = field(default_factory=dict)
    """New values for the session's slices, from a worker."""
    cut: bool = False
    """The service stopped it at a token limit, so its text or its last call is unfinished."""


class ProviderError(SymbioteError):
    """A request failed. `status` and `retry_after` (seconds) are the service's, where it gave them."""

    def __init__(
        self, cause: str, status: int | None = None, retry_after: float | None = None, advice: str = ""
    ) -> None:
        """`advice` is for people: what to do next, where the cause quotes a service's own words."""
        super().__init__(cause)
        self.status, self.retry_after, self.advice = status, retry_after, advice


class TooLong(ProviderError):
    """Compact the history to fit `limit` tokens, and ask again."""

    def __init__(self, cause: str, limit: int) -> None:
        super().__init__(cause)
        self.limit = limit


class OverBudget(Busy):
    """The request would pass the daily spend cap."""


@dataclass(frozen=True, kw_only=True)
class Tariff:
    """What decides the price of a request."""

    label: str
    type: str
    model: str
    local: bool
    """It runs on the owner's own hardware, and so is free unless a price is set."""
    price: tuple[float, float] | None = None
    """From the settings: US dollars per million input and output tokens."""


class Hold(Protocol):
    def settle(self, usage: Usage) -> None:
        """Book what was used and free the rest. Exactly one of the two methods is called, once; neither raises."""

    def settle_unreported(self, estimate: Usage, most_output: int) -> None:
        """The service gave no count, so book the most that the prompt and so many tokens of reply can cost."""


class Meter(Protocol):
    async def hold(self, tariff: Tariff, request: ModelRequest) -> Hold:
        """Set aside the most that the request can cost, or raise OverBudget. It may wait for other requests."""


class Draft(Protocol):
    """The answer as people watch it being written."""

    def add(self, text: str) -> None: ...

    def reset(self) -> None:
        """Discard the text so far."""

    def failed(self, provider: str, error: str) -> None:
        """One attempt is over, and its text void. Another may follow."""


class Unwatched:
    """The draft of a request that nobody watches."""

    def add(self, text: str) -> None:
        pass

    def reset(self) -> None:
        pass

    def failed(self, provider: str, error: str) -> None:
        pass


class Models(Protocol):
    """The provider chain, as the loop sees it."""

    async def complete(self, request: ModelRequest, draft: Draft) -> ModelReply:
        """Return the first whole reply that a provider gives, or raise ProviderError or OverBudget."""

    async def window(self, prefer: str) -> int:
        """The context window, in tokens, of the provider that would be tried first."""
