"""What the loop asks of a model, and the Protocols that answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from symbiote.core.errors import SymbioteError
from symbiote.core.messages import AssistantMessage, Message


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]
    """A JSON Schema of type object."""


@dataclass(frozen=True, kw_only=True)
class ModelRequest:
    system: str
    messages: Sequence[Message]
    """Always valid: every call is followed by its result, and no assistant message is empty."""
    tools: Sequence[ToolSpec] = ()
    max_tokens: int


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    """All of the prompt, cached or not."""
    output_tokens: int = 0


@dataclass(frozen=True)
class ModelReply:
    message: AssistantMessage
    usage: Usage
    model: str


class ProviderError(SymbioteError):
    """One request to one provider failed."""


class Provider(Protocol):
    """One model at one service. It makes a single attempt; retries belong to the chain."""

    async def complete(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        """Stream the answer's text to `on_text` and return the whole reply, or raise ProviderError."""

    async def close(self) -> None: ...


class Draft(Protocol):
    """The answer as people watch it being written."""

    def add(self, text: str) -> None: ...

    def reset(self) -> None:
        """Discard the text so far."""


class Models(Protocol):
    """The provider chain, as the loop sees it."""

    async def complete(self, request: ModelRequest, draft: Draft) -> ModelReply:
        """Return the first whole reply that a provider gives, or raise ProviderError."""
