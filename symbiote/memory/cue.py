"""A list of words and phrases to look for in lower-case text."""

import re
from functools import cached_property

_NOTHING = "^(?!)"


class Cue:
    """White space parts the alternatives, and `_` stands for a space. It is compiled on first use."""

    def __init__(self, words: str, *, before: str = r"\b", after: str = r"\b", anywhere: str = "") -> None:
        self._words, self._before, self._after, self._anywhere = words, before, after, anywhere

    def __call__(self, text: str) -> bool:
        opening, inner, loose = self._parts
        return bool(opening.match(text) or inner.search(text) or loose.search(text))

    @cached_property
    def pattern(self) -> re.Pattern[str]:
        """For where it stands."""
        return _compile(self._bounded(self._words.split()) + self._anywhere.split())

    @cached_property
    def _parts(self) -> list[re.Pattern[str]]:
        """One pattern would try every alternative at every letter, also those that can only open the text."""
        (opening, inner), (first, loose) = _by_anchor(self._words), _by_anchor(self._anywhere)
        return [*map(_compile, (self._bounded(opening) + first, self._bounded(inner), loose))]

    def _bounded(self, words: list[str]) -> list[str]:
        return [f"{self._before}(?:{'|'.join(words)}){self._after}"] if words else []


def _by_anchor(words: str) -> tuple[list[str], list[str]]:
    """Those that begin with `^`, and the others."""
    return [each for each in words.split() if each[0] == "^"], [each for each in words.split() if each[0] != "^"]


def _compile(alternatives: list[str]) -> re.Pattern[str]:
    return re.compile("|".join(alternatives).replace("_", " ") or _NOTHING)
