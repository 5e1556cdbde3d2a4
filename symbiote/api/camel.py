"""JSON as the API writes it. Commands print it too, so this does without the HTTP server's library."""

import dataclasses
import json
from functools import cache
from typing import Any, cast

from pydantic import BaseModel
from pydantic.alias_generators import to_camel


def dumps(value: object) -> str:
    """JSON, with the fields of dataclasses in camelCase."""
    return json.dumps(value, default=camel_fields)


def camel_fields(value: object) -> dict[str, Any]:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json")
    if not dataclasses.is_dataclass(value):
        raise TypeError(f"{type(value).__name__} has no JSON form")
    return {camel: getattr(value, name) for name, camel in _field_names(cast(Any, type(value)))}


@cache
def _field_names(kind: Any) -> list[tuple[str, str]]:
    return [(field.name, to_camel(field.name)) for field in dataclasses.fields(kind)]
