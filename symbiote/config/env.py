"""The .env file: secrets by name."""

import io
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from symbiote.config.files import read_text, replace_file
from symbiote.config.home import Home
from symbiote.core.errors import Invalid

if TYPE_CHECKING:
    from dotenv.parser import Binding

TOKEN = "SYMBIOTE_TOKEN"


def read_env(path: Path) -> dict[str, str]:
    return parse_env(read_text(path) if path.exists() else "", path)


def parse_env(content: str, path: Path) -> dict[str, str]:
    values = {}
    for binding in _bindings(content):
        if binding.error or (binding.key and binding.value is None):
            text = binding.original.string
            line = binding.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            raise Invalid(f"{path}, line {line}: expected NAME=value, with any quotes closed.")
        if binding.key and binding.value:
            values[binding.key] = binding.value
    return values


def with_environment(stored: dict[str, str]) -> dict[str, str]:
    """The process's variables win over those of .env, unless they are empty."""
    return stored | {name: value for name, value in os.environ.items() if value}


def write_env(path: Path, name: str, value: str) -> None:
    """Set one name, keep every other line, and leave the file readable by its owner alone."""
    replace_file(path, with_variable(read_text(path) if path.exists() else "", name, value).encode())


def with_variable(content: str, name: str, value: str) -> str:
    """The text of .env with this name set, or without it if the value is empty."""
    if "\0" in value:
        raise Invalid(f"{name}: a variable cannot hold a null character.")
    kept = "".join(each.original.string for each in _bindings(content) if each.key != name)
    if not value:
        return kept
    if "\r" in value:  # Only as an escape does it survive the reading of lines.
        value = '"' + value.replace("\\", "\\\\").replace('"', '\\"').replace("\r", "\\r") + '"'
    elif not value.replace("-", "").replace("_", "").isalnum():
        value = "'" + value.replace("\\", "\\\\").replace("'", "\\'") + "'"
    return "\n".join([kept.rstrip("\n"), f"{name}={value}\n"]).lstrip("\n")


def ensure_token(home: Home) -> None:
    import secrets

    if not (os.environ.get(TOKEN) or read_env(home.env).get(TOKEN)):
        write_env(home.env, TOKEN, secrets.token_urlsafe(32))


def _bindings(content: str) -> Iterator["Binding"]:
    from dotenv.parser import parse_stream  # Every command loads this module, and not all read the file.

    return parse_stream(io.StringIO(content))
