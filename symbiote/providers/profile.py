"""What a model at a service can take, as data."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Profile:
    images: bool = True
    max_images: int = 20
    """Per request. Older ones become a note."""
    temperature: bool = True
    drop_keywords: frozenset[str] = frozenset()
    """JSON Schema keywords that the service refuses in a tool."""
    max_tools: int | None = None
    limit_field: str = "max_tokens"
    """What Chat Completions calls the longest reply there."""
