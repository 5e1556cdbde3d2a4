"""One event to one line of JSON, and back."""

import json
from typing import Any

import pydantic_core
from pydantic import TypeAdapter

from symbiote.core.events import EVENT_TYPES, Accepted, Event, ModelReplied
from symbiote.core.redact import Redactor
from symbiote.core.text import well_formed
from symbiote.storage.interface import E

_FIXED = {"role", "outcome"}  # our own words, which a placeholder key such as "answered" must not change
_adapters: dict[type[Event], TypeAdapter[Any]] = {}


def to_json(event: Event) -> bytes:
    fields = adapter(type(event)).serializer.to_json(event, warnings=False)
    return b'{"type":"%b",%b' % (event.name.encode(), fields[1:])


def as_stored(text: str) -> bytes:
    """The bytes by which a text shows in a stored line."""
    return pydantic_core.to_json(well_formed(text))[1:-1]


def encode(event: E, redact: Redactor) -> tuple[E, bytes]:
    """The line, and the event as that line holds it, so that what runs is what a restart would read."""
    try:
        text = (line := to_json(event)).decode()
        if redact(text) == text:
            return event, line + b"\n"
    except pydantic_core.PydanticSerializationError:
        pass  # It holds half of a surrogate pair.
    fields = json.loads(json.dumps(event, default=vars, ensure_ascii=False))
    event = adapter(type(event)).validate_python(_cleaned(fields, redact))
    return event, to_json(event) + b"\n"


def decode(line: bytes) -> Event:
    """Raises ValueError for a line that is no event."""
    fields = pydantic_core.from_json(line, cache_strings="keys")  # Else 16,000 ids and short texts stay in memory.
    try:
        event: Event = adapter(EVENT_TYPES[fields["type"]]).validate_python(fields)
    except (KeyError, TypeError):
        raise ValueError("not an event") from None
    if isinstance(event, Accepted | ModelReplied):
        named = [fields["message"]] if isinstance(event, Accepted) else fields["message"].get("calls", ())
        if any("id" not in each for each in named):
            raise ValueError("no id")  # A message or call would get a new one at every load, and run each time.
    return event


def adapter(kind: type[Event]) -> TypeAdapter[Any]:
    if kind not in _adapters:
        _adapters[kind] = TypeAdapter(kind)
    return _adapters[kind]


def _cleaned(value: Any, redact: Redactor) -> Any:
    if isinstance(value, dict):
        return {well_formed(key): item if key in _FIXED else _cleaned(item, redact) for key, item in value.items()}
    if isinstance(value, list):
        return [_cleaned(item, redact) for item in value]
    return redact(well_formed(value)) if isinstance(value, str) else value
