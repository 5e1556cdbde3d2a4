"""Reads symbiote.json and .env. It never writes them."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from symbiote.config.env import TOKEN, read_env, with_environment
from symbiote.config.files import read_text, stamps
from symbiote.config.home import Home
from symbiote.config.proxy import VARIABLES, Proxies
from symbiote.config.secrets import secret_value
from symbiote.config.section import validate
from symbiote.config.settings import Settings
from symbiote.config.storage import database_secrets
from symbiote.core.errors import Invalid
from symbiote.core.redact import Redactor

REFERENCE = re.compile(r"\$\{(\w+)\}")
SERVER_REFERENCE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")
UNFILLED = re.compile(r"\$\{[^}]*\}")  # No secret, and masking it would hide which name is missing.
SECRET_NAME = re.compile(r"(?i)(key|token|secret|password|passwd|passphrase|authorization|webhook(_?url)?)$|keyring")
PLAIN_NAME = re.compile(r"(^|_)(HOST|URL|MODELS?|PATH|DIR|HOME|TZ|LANG|NAME|ID|OWNER|PHONE)$")
ACCOUNT = re.compile(r"\+?[\d ().-]+(@[a-z.]+)?")  # A redacted phone number or chat id could not be answered.


@dataclass
class Config:
    """A daemon has one, which holds the settings that are in effect now."""

    home: Home
    path: Path
    """The settings file, which need not exist."""
    settings: Settings
    env: Mapping[str, str] = field(repr=False)
    """The process environment over .env. Values from .env never enter os.environ, so no child inherits them."""
    redact: Redactor
    unset: Mapping[str, str] = field(default_factory=dict)
    """For each MCP server whose entry names a variable that is not set, the cause."""
    opened: dict[type, Any] = field(default_factory=dict, repr=False, compare=False)
    """What all who hold this Config must share, by type. `open_storage` keeps the storage here."""
    over: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The keys that take the place of the file's for this run."""
    read_at: tuple[object, ...] = field(default=(), repr=False, compare=False)
    """The stamps of the settings file and .env when `load` read them, so that an edit during the start is noticed."""

    @property
    def token(self) -> str:
        return self.env.get(TOKEN, "")

    @cached_property
    def proxies(self) -> Proxies:
        return Proxies(self.env)

    def staged(self, new: "Config") -> "Config":
        """The new values with what this one shares, to build parts with. Their secrets are known from now on."""
        self.redact.include(new.redact)
        # The storage that is open stays until a restart, and so must the settings that describe it.
        settings = new.settings.model_copy(update={"storage": self.settings.storage})
        staged = replace(self, settings=settings, env=new.env, unset=new.unset)
        staged.proxies = self.proxies
        return staged

    def adopt(self, new: "Config") -> None:
        self.settings, self.env, self.unset = new.settings, new.env, new.unset
        self.proxies.follow(new.env)


def load(home: Home, path: Path | None = None, over: Mapping[str, Any] | None = None) -> Config:
    """The keys of `over` take the place of the file's."""
    file = (path or home.settings).absolute()
    read_at, stored = stamps(file, home.env), read_env(home.env)
    config = build_config(home, file, read_settings(file) if path or file.exists() else {}, stored, over or {})
    return replace(config, read_at=read_at)


def build_config(home: Home, file: Path, written: Any, stored: dict[str, str], over: Mapping[str, Any]) -> Config:
    """From what the settings file and .env hold, or would hold."""
    env = with_environment(stored)
    expander = _Expander(env, home.env)
    try:
        raw = expander.expand({**written, **over} if over and isinstance(written, dict) else written, "")
        settings = validate(Settings, raw)
        secrets = [secret_value(name, env, home.env) for name in settings.tools.secrets]
    except Invalid as error:
        raise Invalid(f"{file}: {error}.") from None
    secrets += [value for name, value in env.items() if SECRET_NAME.search(name)]
    secrets += [
        value
        for name, value in stored.items()
        if SECRET_NAME.search(name)
        or not (PLAIN_NAME.search(name) or name.lower() in VARIABLES or ACCOUNT.fullmatch(value))
    ]
    secrets += [*Proxies(stored).secrets(), *Proxies(env).secrets()]
    secrets += [secret for calendar in settings.calendars.values() for secret in calendar.secrets()]
    secrets += database_secrets(settings.storage.url or "")
    return Config(home, file, settings, env, Redactor([*secrets, *_secrets_in(raw)]), expander.unset, over=over)


def read_settings(path: Path) -> Any:
    """The file's JSON as written, with ${NAME} left in place."""
    return parse_settings(read_text(path), path)


def parse_settings(text: str, path: Path) -> Any:
    def once_each(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        value: dict[str, Any] = {}
        for key, item in pairs:
            if key in value:
                raise Invalid(f'{path}: the key "{key}" appears twice in one object. Keep one.')
            value[key] = item
        return value

    try:
        return json.loads(text.rstrip() or "{}", object_pairs_hook=once_each)
    except json.JSONDecodeError as error:
        raise Invalid(
            f"{path}, line {error.lineno}, column {error.colno}: {error.msg}. "
            "JSON takes straight double quotes, no comments, and no comma before a closing bracket."
        ) from None
    except RecursionError:
        raise Invalid(f"{path} is nested too deeply to be settings.") from None


@dataclass
class _Expander:
    env: Mapping[str, str]
    env_file: Path
    unset: dict[str, str] = field(default_factory=dict)

    def expand(self, value: Any, key: str, server: str | None = None) -> Any:
        """Inside the entry of a `server`, an unset name is that server's fault alone."""

        def look_up(match: re.Match[str]) -> str:
            if match[1] in self.env:
                return self.env[match[1]]
            cause = f"{match[0]} is not set. Add {match[1]}=… to {self.env_file}"
            if server is None:
                raise Invalid(f"{key}: {cause}")
            if match[2] is not None:
                return match[2]
            self.unset.setdefault(server, cause)
            return match[0]

        if key.count(".") + key.count("[") > 32:
            raise Invalid("it is nested too deeply to be settings")
        if key == "mcpServers" and not isinstance(value, dict):
            return value  # It is reported as one unusable server, whatever it holds.
        if isinstance(value, dict):
            return {
                name: self.expand(item, f"{key}.{name}".lstrip("."), name if key == "mcpServers" else server)
                for name, item in value.items()
            }
        if isinstance(value, list):
            return [self.expand(item, f"{key}[{n}]", server) for n, item in enumerate(value)]
        pattern = REFERENCE if server is None else SERVER_REFERENCE
        return pattern.sub(look_up, value) if isinstance(value, str) else value


def _secrets_in(value: Any, secret: bool = False) -> Iterator[str]:
    if isinstance(value, dict):
        for name, item in value.items():
            if name == "tools" and not secret and isinstance(item, dict):
                item = {**item, "secrets": None}  # Under a name such as GITHUB_TOKEN stand only its hosts.
            yield from _secrets_in(item, secret or bool(SECRET_NAME.search(name)))
    elif isinstance(value, list):
        for item in value:
            yield from _secrets_in(item, secret)
    elif secret and isinstance(value, str) and not UNFILLED.fullmatch(value):
        yield value
