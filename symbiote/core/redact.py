"""Keeps known secrets out of text."""

import json
from collections.abc import Iterable

MASK = "[redacted]"
SHORTEST = 8  # anything shorter turns up in ordinary words


class Redactor:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: list[str] = []
        for secret in secrets:
            self.add(secret)

    def add(self, secret: str) -> None:
        if len(secret) >= SHORTEST:
            # A call's arguments are JSON text, where the secret stands escaped.
            forms = {secret, json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1]}
            self._secrets = sorted({*self._secrets, *forms}, key=len, reverse=True)

    def include(self, other: "Redactor") -> None:
        self._secrets = sorted({*self._secrets, *other._secrets}, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text

    def unfinished(self, text: str) -> int:
        """How many characters at the end of a stream may be the start of a secret, and so must be held back."""
        held = 0
        for secret in self._secrets:
            at = text.find(secret[0], max(0, len(text) - len(secret) + 1))
            while at >= 0 and not secret.startswith(text[at:]):
                at = text.find(secret[0], at + 1)
            if at >= 0:
                held = max(held, len(text) - at)
        return held
