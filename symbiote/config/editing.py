"""The one way in which a setting changes: it is checked as a whole, and then written in one step."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import BaseModel

from symbiote.config.env import TOKEN, parse_env, with_variable
from symbiote.config.files import json_bytes, read_text, replace_file, write_json
from symbiote.config.home import Home
from symbiote.config.keys import Place, leaves, locate, merged, value_at, with_value
from symbiote.config.load import Config, build_config, parse_settings, read_settings
from symbiote.config.masking import masked, unmasked
from symbiote.config.variables import Mover
from symbiote.core.errors import Busy, Conflict, Invalid, StorageError
from symbiote.core.redact import Redactor

Edit = Callable[[Any], Any]
"""From the masked settings to an edited copy."""
TRIES = 30
LONGEST = 200_000


@dataclass(frozen=True)
class Catalog:
    """What only the providers, the channels and the tools know."""

    key_variable: Callable[[str], str | None]
    channel_model: Callable[[str], type[BaseModel] | None]
    check: Callable[[Config, Any, Any], None]
    """Given the settings as written before and after, it raises Invalid for what is wrong in the parts that differ."""


@dataclass(frozen=True)
class Change:
    """Checked, and not yet written."""

    found: tuple[str, str]
    """The texts of the settings file and of .env from which it was made."""
    texts: tuple[str, str]
    """What the two are to hold."""
    shown: dict[str, Any]
    secrets: list[str]
    config: Config | None
    """None if it mends one fault of a file that has more."""
    notes: list[str]


@dataclass(frozen=True)
class SettingsFile:
    home: Home
    path: Path
    catalog: Catalog
    over: Mapping[str, Any] = field(default_factory=dict)

    def shown(self) -> dict[str, Any]:
        """As written, with no secret."""
        shown: dict[str, Any] = masked(self._parse(self.texts()[0]))
        return shown

    def locate(self, key: str, shown: Any) -> Place:
        return locate(key, shown, self.catalog.channel_model)

    def setting(self, key: str, value: Any) -> Edit:
        """Text is read as a person types it. None removes the key."""

        def edit(shown: Any) -> Any:
            place = self.locate(key, shown)
            if value is None and place.kind is Any and place.key not in _keys(shown):
                raise Invalid(f"{key}: there is no such key in {self.path}.")
            return with_value(shown, place.key, place.read(value) if isinstance(value, str) else value)

        return edit

    def plan(self, edit: Edit, variables: Mapping[str, str] | None = None) -> Change:
        """Raises Invalid, and has no effect. An empty one of the `variables` is removed from .env."""
        found = self.texts()
        before, stored = self._parse(found[0]), parse_env(found[1], self.home.env)
        shown = masked(before)
        mover = Mover(before, stored, self.catalog.key_variable)
        written = unmasked(mover.move(edit(shown)), shown)
        for name, value in (variables or {}).items():
            _check_variable(name, value)
        given, env_text = mover.variables | dict(variables or {}), found[1]
        for name, value in given.items():
            env_text = with_variable(env_text, name, value)
        try:
            same = json_bytes(written) == json_bytes(before)
            texts = found[0] if same else json_bytes(written).decode(), env_text.encode().decode()
        except UnicodeEncodeError:
            raise Invalid("A value is not valid Unicode text.") from None
        if any(len(new) > max(LONGEST, len(old)) for old, new in zip(found, texts, strict=True)):
            raise Invalid(f"The settings file and .env may each hold {LONGEST:,} characters. This would be more.")
        for name in self.over:
            if written.get(name) != before.get(name):
                raise Invalid(f"{name}: this run was started with a value that overrides the file's.")
        try:
            config = self.config_of(texts)
        except Invalid as error:
            cause = Redactor([*given.values(), *stored.values()])(self.cause(error))
            if not self._mends(before, written, stored, cause):
                raise Invalid(cause) from None
            notes = [*mover.notes, f"The settings cannot be used yet: {cause}"]
            return Change(found, texts, masked(written), list(given.values()), None, notes)
        try:
            _check_servers(config, before, written)
            self.catalog.check(config, before, written)
        except Invalid as error:
            raise Invalid(config.redact(str(error))) from None
        return Change(found, texts, masked(written), list(given.values()), config, mover.notes)

    def config_of(self, texts: tuple[str, str]) -> Config:
        return build_config(self.home, self.path, self._parse(texts[0]), parse_env(texts[1], self.home.env), self.over)

    def write(self, change: Change) -> None:
        """Raises Conflict if either file has changed since the plan was made."""
        with _writing(self.home, self.path):
            if self.texts() != change.found:
                raise Conflict(f"{self.path} or .env was edited meanwhile. Try again.")
            self._replace(change)

    def change(self, edit: Edit, variables: Mapping[str, str] | None = None) -> Change:
        """Plan and write. If somebody else writes in between, it starts again from their version."""
        tries = TRIES
        while True:
            change = self.plan(edit, variables)
            try:
                self.write(change)
                return change
            except Conflict:
                if not (tries := tries - 1):
                    raise

    def _replace(self, change: Change) -> None:
        """.env comes first, so that after a crash no reference lacks its variable."""
        (old_settings, old_env), (settings, env) = change.found, change.texts
        if env != old_env:
            replace_file(self.home.env, env.encode())
        try:
            if settings != old_settings:
                replace_file(self.path, settings.encode(), keep_mode=True)
        except OSError:
            if env != old_env:
                replace_file(self.home.env, old_env.encode())
            raise

    def texts(self) -> tuple[str, str]:
        settings, env = (read_text(path) if path.exists() else "" for path in (self.path, self.home.env))
        return settings, env

    def _parse(self, text: str) -> dict[str, Any]:
        if not isinstance(written := parse_settings(text, self.path), dict):
            raise Invalid(f"{self.path} should hold an object, {{…}}.")
        return written

    def cause(self, error: Invalid) -> str:
        return str(error).removeprefix(f"{self.path}: ")

    def _mends(self, before: Any, written: Any, stored: dict[str, str], cause: str) -> bool:
        """Whether it only cures a fault. A file with two could otherwise never be repaired."""
        try:
            build_config(self.home, self.path, before, stored, self.over)
            return False
        except Invalid as error:
            old, new = (set(re.findall(r"[\w$-]+", text)) for text in (self.cause(error), cause))
        keys = [
            key for key, _ in (*leaves(before), *leaves(written)) if value_at(before, key) != value_at(written, key)
        ]
        return bool(keys) and all((old - new).intersection(key) for key in keys if value_at(written, key) != {})


def save_changes(home: Home, before: dict[str, Any], after: dict[str, Any]) -> None:
    """For a wizard, which has checked its answers. What others changed while it asked is kept."""
    with _writing(home, home.settings):
        now = read_settings(home.settings) if home.settings.exists() else {}
        write_json(home.settings, merged(now, _difference(before, after)))


@contextmanager
def _writing(home: Home, path: Path) -> Iterator[None]:
    try:
        home.create()
        with FileLock(home.state / "settings.lock", timeout=30):
            yield
    except Timeout:
        raise Busy("Another program is changing the settings. Try again.") from None
    except OSError as error:
        raise StorageError(f"Cannot write the settings in {path}: {error.strerror}.") from None


def _difference(before: Any, after: Any) -> Any:
    """As a merge patch."""
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return after
    changed = [key for key in before | after if before.get(key) != after.get(key)]
    return {key: _difference(before.get(key), after.get(key)) for key in changed}


def _keys(settings: Any) -> set[Any]:
    return {key[:length] for key, _ in leaves(settings) for length in range(len(key) + 1)}


def _check_variable(name: str, value: str) -> None:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise Invalid("A variable's name is made of letters, digits and _, as in GITHUB_TOKEN.")
    if name == TOKEN:
        raise Invalid(f"{TOKEN} signs you in. Change it in .env by hand.")
    if os.environ.get(name, value) not in (value, ""):
        raise Invalid(f"{name} is set in the process environment, which overrides .env. Change or unset it there.")


def _check_servers(config: Config, before: Any, written: Any) -> None:
    """A start goes on past a server's wrong entry, but nobody means to write one."""
    if before.get("mcpServers") == written.get("mcpServers"):
        return
    for name, entry in config.settings.mcp_servers.items():
        key = ("mcpServers", name)
        fault = entry.fault or (not entry.disabled and config.unset.get(name))
        if fault and (value_at(before, key) != value_at(written, key) or not isinstance(written[key[0]], dict)):
            raise Invalid(f"mcpServers.{name}: {fault}.")
