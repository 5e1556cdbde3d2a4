"""A strictly checked part of the settings, and errors that say how to mend it."""

import difflib
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.alias_generators import to_camel

from symbiote.core.errors import Invalid

MOST_PROBLEMS = 20
S = TypeVar("S", bound=BaseModel)


class Section(BaseModel):
    """Keys are camelCase outside and snake_case in code. An unknown key is an error."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        frozen=True,
        defer_build=True,
        allow_inf_nan=False,
        serialize_by_alias=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys_only(cls, value: Any) -> Any:
        if isinstance(value, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in value:
                if key not in known:
                    nearest = difflib.get_close_matches(to_camel(key[:100]), known, n=1, cutoff=0)
                    raise ValueError(f'unknown key "{key[:100]}". The nearest valid one is "{nearest[0]}"')
        return value


def validate(kind: type[S], value: Any, *under: str) -> S:
    """Raises Invalid with each wrong key's path. Values are left out, since they may be secrets."""
    try:
        return kind.model_validate(value)
    except ValidationError as error:
        problems = []
        for each in error.errors(include_url=False, include_context=False, include_input=False)[:MOST_PROBLEMS]:
            path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in (*under, *each["loc"]))
            cause = "should be an object, {…}" if each["type"] == "model_type" else each["msg"]
            cause = cause.removeprefix("Value error, ").removeprefix("Input ")
            problems.append(f"{path.lstrip('.')}: {cause}" if path else cause)
        raise Invalid("; ".join(problems)) from None


class _Switch(Section):
    enabled: bool | None


def is_enabled(section: Mapping[str, Any], *under: str) -> bool:
    """For a section whose other keys only its plugin knows. A variable gives the text "false", not the value."""
    return bool(validate(_Switch, {"enabled": section.get("enabled", True)}, *under).enabled)
