"""Moves the secrets that were typed into the settings to variables of .env."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from pydantic.alias_generators import to_snake

from symbiote.config.env import TOKEN
from symbiote.config.keys import Key, dotted, leaves, value_at, with_value
from symbiote.config.load import REFERENCE, SECRET_NAME, SERVER_REFERENCE
from symbiote.config.masking import secret_keys, secret_start


@dataclass
class Mover:
    before: Any
    """The settings as they were written."""
    stored: Mapping[str, str]
    key_variable: Callable[[str], str | None]
    """The variable that a type of provider reads by default."""
    variables: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def move(self, settings: Any) -> Any:
        """The settings with a reference in each secret's place."""
        for key in secret_keys(settings):
            text = str(value_at(settings, key))
            start, used = secret_start(key, text), SERVER_REFERENCE.findall(text)
            if used and all(default or name in self.stored or name in os.environ for name, default in used):
                continue  # A value in .env cannot refer to another.
            name = self._name(settings, key, text[start:])
            self.variables[name] = text[start:]
            settings = with_value(settings, key, f"{text[:start]}${{{name}}}")
        return settings

    def _name(self, settings: Any, key: Key, secret: str) -> str:
        usual, own = self._usual(settings, key), self._own(settings, key)
        others = {TOKEN, *self._in_use(settings)}

        def fits(name: str) -> bool:
            if os.environ.get(name, secret) not in (secret, ""):
                return False
            if held := self.variables.get(name) or self.stored.get(name):
                return held == secret or (name == own and name not in others and name not in self.variables)
            return name not in others

        stem, _, last = usual.partition("_")  # The last word marks it as a secret, so the number goes before it.
        name = next(filter(fits, filter(None, [own, usual])), None)
        name = name or next(filter(fits, (f"{stem}_{number}_{last}" for number in count(2))))
        if name != (wanted := own or usual) and os.environ.get(wanted):
            self.notes.append(f"{wanted} in the process environment overrides .env, so {dotted(key)} now uses {name}.")
        return name

    def _usual(self, settings: Any, key: Key) -> str:
        if key[0] in ("provider", "providers") and key[-1] == "apiKey":
            return self.key_variable(str(value_at(settings, (*key[:-1], "type")))) or "MODEL_API_KEY"
        if key == ("search", "apiKey"):
            return "BRAVE_API_KEY"
        first = {"channels": "", "mcpServers": "mcp", "calendars": "calendar"}.get(str(key[0]), key[0])
        words = [to_snake(str(part)) for part in (first, *key[1:]) if part not in ("env", "headers")]
        name = "_".join(re.findall(r"[A-Z0-9]+", " ".join(words).upper()))
        name = f"SYMBIOTE_{name}" if name[:1].isdigit() else name
        return name if SECRET_NAME.search(name) and "_" in name else f"{name}_SECRET"

    def _own(self, settings: Any, key: Key) -> str | None:
        """The variable that held this same secret until now."""
        old, new = value_at(self.before, key[:-1]), value_at(settings, key[:-1])
        if old is None or any(value_at(old, (name,)) != value_at(new, (name,)) for name in ("type", "baseUrl")):
            return None
        if (text := value_at(self.before, key)) is None:
            return self._usual(settings, key)
        match = REFERENCE.fullmatch(str(text), secret_start(key, str(text)))
        return match[1] if match else None

    def _in_use(self, settings: Any) -> Iterator[str]:
        for key, value in leaves(settings):
            yield from (name for name, _ in SERVER_REFERENCE.findall(str(value)))
            if key[:2] == ("tools", "secrets") and len(key) > 2:
                yield str(key[2])
            is_type = key[:1] in (("provider",), ("providers",)) and key[-1] == "type"
            if is_type and not value_at(settings, (*key[:-1], "apiKey")):
                yield self.key_variable(str(value)) or ""
