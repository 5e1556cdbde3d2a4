"""Request bodies, built from parts that are each rendered once."""

import base64
import json
import math
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

import pydantic_core

from symbiote.core.messages import AssistantMessage, Image, ToolCall
from symbiote.core.models import ModelRequest, ProviderError

LARGEST_STREAM = 100 * 2**20
T = TypeVar("T")
Json = dict[str, Any]


def encode(value: object) -> bytes:
    try:
        return pydantic_core.to_json(value)
    except pydantic_core.PydanticSerializationError:  # It takes no half of a surrogate pair.
        return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode("utf-8", "replace")


def decode(data: bytes) -> Any:
    try:
        return pydantic_core.from_json(data, cache_strings="keys")
    except ValueError:  # A piece of a stream may end in half of a surrogate pair, or of a character.
        return json.loads(data.decode("utf-8", "replace"))


def arguments(call: ToolCall) -> Json:
    """A call's arguments, or none if the model garbled them: services refuse a history with anything but an object."""
    try:
        value = json.loads(call.arguments, parse_constant=str, parse_float=_finite)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _finite(number: str) -> float | str:
    return value if math.isfinite(value := float(number)) else number


def own_reasoning(message: AssistantMessage, origin: str) -> Any:
    """The parsed reasoning, if `origin` made it and it is intact: the journal may have taken a secret out."""
    reasoning = message.reasoning
    if not reasoning or reasoning.origin != origin or "[redacted]" in reasoning.data:
        return None
    return json.loads(reasoning.data)


def image_data(request: ModelRequest, image: Image) -> str | None:
    """In base64, or None if the image is gone."""
    data = request.read_image(image)
    return base64.b64encode(data).decode("ascii") if data else None


class Rendered(Generic[T]):
    """The JSON of immutable objects, kept as long as each lives, so that a long chat costs no more than a short one."""

    def __init__(self, render: Callable[[T], Json]) -> None:
        self._render = render
        self._known: dict[int, bytes] = {}

    def __call__(self, items: Sequence[T]) -> list[bytes]:
        found: list[Any] = list(map(self._known.get, map(id, items)))
        for at in range(found.index(None) if None in found else len(found), len(found)):  # The new ones come last.
            found[at] = found[at] or self._add(items[at])
        return found

    def _add(self, item: T) -> bytes:
        rendered = self._known[id(item)] = encode(self._render(item))
        weakref.finalize(item, self._known.pop, id(item), None)
        return rendered


async def read_stream(response: Any, parse: Callable[[bytes], Iterable[T]], read: Callable[[T], None]) -> None:
    """Read an httpx or httpx2 response to the very end, so that the connection can be used again."""
    size = 0
    try:
        async for chunk in response.aiter_bytes():
            if (size := size + len(chunk)) > LARGEST_STREAM:
                raise ProviderError(f"The answer's stream is larger than the limit of {LARGEST_STREAM >> 20} MB.")
            for item in parse(chunk):
                read(item)
        for item in parse(b"\n"):  # The last line may have no end.
            read(item)
    finally:
        await response.aclose()
