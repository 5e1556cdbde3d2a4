"""Dotted keys such as providers.0.model, and values as a person types them."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic import BaseModel

from symbiote.config.settings import Settings
from symbiote.core.errors import Invalid

Key = tuple[str | int, ...]
PART = re.compile(r"""\[?"([^"]+)"\]?|\[?'([^']+)'\]?|\[([^]]+)\]|([^.\[\]]+)""")
SWITCH = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
DEEPEST, LONGEST_KEY = 32, 1000


def dotted(key: Key) -> str:
    return "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in key).removeprefix(".")


def value_at(value: Any, key: Key) -> Any:
    """None where there is nothing."""
    for part in key:
        if isinstance(value, list) and isinstance(part, int) and part < len(value):
            value = value[part]
        else:
            value = value.get(part) if isinstance(value, dict) else None
    return value


def with_value(whole: Any, key: Key, value: Any, depth: int = 0) -> Any:
    """A copy in which the key has this value. None removes it, and the index after the last appends."""
    if depth == len(key):
        return value
    if value is None and value_at(whole, key[depth:-1]) is None:
        return whole
    part = key[depth]
    inner = with_value(value_at(whole, (part,)), key, value, depth + 1)
    if isinstance(part, int):
        items = whole if isinstance(whole, list) else []
        if part > len(items):
            raise Invalid(f"{dotted(key[: depth + 1])}: the next free place in this list is {len(items)}.")
        return [*items[:part], *([] if inner is None else [inner]), *items[part + 1 :]]
    members = {**whole, part: inner} if isinstance(whole, dict) else {part: inner}
    return {name: item for name, item in members.items() if name != part or item is not None}


def merged(whole: Any, patch: Any, depth: int = 0) -> Any:
    """A JSON merge patch, as in RFC 7396."""
    if not isinstance(patch, dict) or depth > DEEPEST:
        return patch
    result = dict(whole) if isinstance(whole, dict) else {}
    for name, item in patch.items():
        if item is None:
            result.pop(name, None)
        else:
            result[name] = merged(result.get(name), item, depth + 1)
    return result


def leaves(value: Any, key: Key = ()) -> Iterator[tuple[Key, Any]]:
    if len(key) > DEEPEST:
        raise Invalid(f"{key[0]}: it is nested too deeply to be settings.")
    if value and isinstance(value, dict | list):
        for part, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*key, part))
    else:
        yield key, value


@dataclass(frozen=True)
class Place:
    """What a dotted key names."""

    key: Key
    kind: Any
    """Its type in the model; Any where the model does not say."""
    default: Any

    def read(self, typed: str) -> Any:
        """What does not fit the type stays text, for validation to refuse."""
        origin = get_origin(self.kind)
        if self.kind is str or origin is Literal:
            return typed
        if self.kind is bool:
            return SWITCH.get(typed.strip().lower(), typed)
        try:
            value = json.loads(typed, parse_constant=str)
        except (ValueError, RecursionError):
            if self.kind is not Any and typed.lstrip().startswith(("[", "{")):
                cure = """Use double quotes inside single ones, as in '["a", "b"]'"""
                raise Invalid(f"{dotted(self.key)}: the value is not JSON. {cure}.") from None
            value = typed
        if origin is list and not isinstance(value, list | dict | NoneType):
            return [each.strip() for each in typed.split(",") if each.strip()]
        return value


def locate(text: str, written: Any, channel_model: Callable[[str], type[BaseModel] | None]) -> Place:
    """A name with dots needs quotes only where neither the file nor the model shows where it ends."""
    parts = [next(filter(None, match.groups())) for match in PART.finditer(text[:LONGEST_KEY].strip())]
    if not parts or len(parts) > DEEPEST or len(text) > LONGEST_KEY:
        raise Invalid("Give a key, such as budget.dailyUsd or providers.0.model.")
    key: Key = ()
    kind: Any = Settings
    default: Any = None
    while parts:
        here, origin, fields = value_at(written, key), get_origin(kind), _fields(kind)
        taken = _name_length(parts, here, kind)
        name, parts = ".".join(parts[:taken]), parts[taken:]
        if origin is list or (kind is Any and isinstance(here, list)):
            if not re.fullmatch(r"[0-9]{1,6}", name):
                raise Invalid(f"{dotted(key)} is a list. Name an entry by its number, as in {dotted(key)}.0.")
            key, kind, default = (
                (*key, int(name)),
                get_args(kind)[0] if origin else Any,
                value_at(default, (int(name),)),
            )
        elif name in fields:
            key, kind = (*key, name), fields[name].annotation
            default = None if fields[name].is_required() else fields[name].get_default(call_default_factory=True)
        elif origin is dict:
            kind = (channel_model(name) if key == ("channels",) else None) or get_args(kind)[1]
            key, default = (*key, name), None
        elif fields or kind is Any or isinstance(here, dict):
            key, kind, default = (*key, name), Any, None
        else:
            raise Invalid(f'{dotted(key)} holds one value, so it has no "{name}".')
        kind = _bare(kind)
    return Place(key, kind, default.model_dump(mode="json") if isinstance(default, BaseModel) else default)


def _name_length(parts: Sequence[str], here: Any, kind: Any) -> int:
    for length in range(len(parts), 0, -1):
        if isinstance(here, dict) and ".".join(parts[:length]) in here:
            return length
    if get_origin(kind) is not dict:
        return 1
    inner = _bare(get_args(kind)[1])
    if inner is Any or get_origin(inner) is dict:
        return 1
    ends = (at for at, part in enumerate(parts) if part in _fields(inner) or (get_origin(inner) and part.isdigit()))
    return next(filter(None, ends), len(parts))


def _fields(kind: Any) -> dict[str, Any]:
    if get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, BaseModel):
        model: type[BaseModel] = kind
        return {field.alias or name: field for name, field in model.model_fields.items()}
    return {}


def _bare(kind: Any) -> Any:
    while get_origin(kind) in (Annotated, Union, UnionType):
        kind = get_args(kind)[0]
    return kind
