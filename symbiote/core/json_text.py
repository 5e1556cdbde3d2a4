"""JSON from outside: its limits, and what a person would read in it."""

import json
from typing import Any

DEEPEST, MOST_VALUES = 64, 50_000


def excess(value: object) -> str:
    """Which limit parsed JSON is past, as the end of a sentence. Empty if none."""
    level, count = [value], 0
    for _ in range(DEEPEST + 1):
        holders = [each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)]
        if not holders:
            return ""
        if (count := count + sum(map(len, holders))) > MOST_VALUES:
            return f"more than {MOST_VALUES:,} values"
        level = [item for each in holders for item in each]
    return f"values nested too deeply: the limit is {DEEPEST} levels"


def json_values(text: str, keys: bool = True) -> str:
    """Its strings and numbers, a line each and unescaped. Text that is no JSON comes back as it is."""
    try:
        return "\n".join(_values(json.loads(text), keys))
    except (ValueError, RecursionError):
        return text


def _values(value: Any, keys: bool) -> list[str]:
    if isinstance(value, dict):
        value = [*(value if keys else ()), *value.values()]
    if isinstance(value, list):
        return [text for each in value for text in _values(each, keys)]
    return [] if value is None or isinstance(value, bool) else [str(value)]
