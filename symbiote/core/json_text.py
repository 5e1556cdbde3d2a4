"""JSON from outside: its limits, and what a person would read in it."""

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

DEEPEST, MOST_VALUES = 64, 50_000
Sieve = Callable[[str], bool]
"""Given JSON as it is stored, false if that cannot hold what is wanted. Looking costs far less than parsing."""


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


def unescaped_runs(words: Iterable[str]) -> list[str]:
    """What a sieve can look for of these words, the longest first: the parts that JSON stores as they are."""
    return sorted(set(re.findall(r"\w+", " ".join(words))), key=len, reverse=True)


def passes(stored: bytes, sieve: Sieve) -> bool:
    """A letter may be written as its number, which a sieve cannot see."""
    return b"\\u" in stored or sieve(stored.decode(errors="replace"))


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
