"""Keeps the other agent's keys out of what is copied, since the model reads all of that."""

import re
from collections.abc import Iterator
from typing import Any

from symbiote.cli.migrate.rivals import Source
from symbiote.config.env import read_env
from symbiote.config.load import SECRET_NAME
from symbiote.core.redact import MASK, Redactor

_FILE = re.compile(
    r"^\.|\.(env|pem|key|p12|pfx)$|^id_(rsa|ecdsa|ed25519)"
    r"|(secret|credential|token|cookie|^auth)[^.]*(\.(json|txt|ya?ml|toml|ini|pickle))?$",
    re.IGNORECASE,
)
_SHAPE = re.compile(
    r"\b(?:sk-|gsk_|xai-|hf_|gh[pousr]_|github_pat_|xox[abprs]-|AIza)(?=[\w-]{0,200}\d)[\w-]{20,}"
    r"|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*-----END [A-Z ]*PRIVATE KEY-----"
)


class Secrets:
    def __init__(self, source: Source) -> None:
        envs = [read_env(folder / ".env") for folder in (source.root, source.workspace, source.workspace.parent)]
        self._redact = Redactor(_named([source.settings, *envs]))

    def mask(self, text: str) -> str:
        return _SHAPE.sub(MASK, self._redact(text))


def may_hold_secrets(name: str) -> bool:
    return bool(_FILE.search(name))


def _named(value: Any, secret: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _named(item, bool(SECRET_NAME.search(str(name))))
    elif isinstance(value, list):
        for item in value:
            yield from _named(item, secret)
    elif secret and isinstance(value, str):
        yield value
        yield value.removeprefix("Bearer ")
