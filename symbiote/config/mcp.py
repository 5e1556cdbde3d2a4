"""An entry of `mcpServers`, in the spellings that other programs use."""

import difflib
import re
from contextlib import suppress
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, PrivateAttr, model_validator

from symbiote.config.section import Section, is_enabled, validate
from symbiote.core.errors import Invalid

SYNONYMS = {
    "transport": "type",
    "transportType": "type",
    "serverUrl": "url",
    "httpUrl": "url",
    "baseUrl": "url",
    "environment": "env",
    "workingDirectory": "cwd",
    "working_directory": "cwd",
    "disabledTools": "excludeTools",
    "disabled_tools": "excludeTools",
    "tools": "includeTools",
    "enabledTools": "includeTools",
    "enabled_tools": "includeTools",
    "http_headers": "headers",
    "auth": "oauth",
}
# They steer another program's screens and prompts. What was approved there is not thereby trusted here.
IGNORED = set(
    "autoApprove alwaysAllow name description icon id version gallery dev source watchPaths autoStart "
    "metadata note comment _comment".split()
)
RESTRICTION = re.compile(r"(?i)tool|allow|deny|block|clude|abled|only|sandbox|permi|restrict|confirm|approv|filter")
LONGEST_SECONDS = 3600


class OAuthSettings(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    client_id: str = Field(default="", description="A client that you registered, where the server registers none.")
    client_secret: str = Field(default="", repr=False, description="That client's secret, if it has one.")
    issuer: str = Field(default="", description="The authorization server that the client is registered with.")
    scopes: list[str] | None = Field(default=None, description="By default, those that the server suggests.")
    redirect_uri: str = Field(default="", description="The loopback address that `symbiote mcp login` listens on.")

    @model_validator(mode="before")
    @classmethod
    def _respell(cls, value: Any) -> Any:
        """Other programs' further keys name endpoints, which discovery finds."""
        if not isinstance(value, dict):
            return value
        given = {key.replace("_", "").lower(): item for key, item in value.items()}
        scopes = given.get("scopes", given.get("scope"))
        given["scopes"] = scopes.split() if isinstance(scopes, str) else scopes
        if port := given.get("callbackport"):
            given.setdefault("redirecturi", f"http://localhost:{port}/callback")
        keys = (field.alias or name for name, field in cls.model_fields.items())
        return {key: given[key.lower()] for key in keys if given.get(key.lower()) is not None}


class McpServerSettings(Section):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    type: Literal["stdio", "http", "sse"] | None = Field(default=None, description="By default it follows the rest.")
    command: str = Field(default="", description="The program to run.")
    args: list[str] = Field(default=[], description="Its arguments.")
    env: dict[str, str] = Field(default={}, repr=False, description="Its variables, beside a small base.")
    env_file: str = Field(default="", description="A file of more variables.")
    cwd: str = Field(default="", description="Its folder. By default, your home folder.")
    url: str = Field(default="", repr=False, description="The address of a server that runs elsewhere.")
    headers: dict[str, str] = Field(default={}, repr=False, description="Sent with each request to it.")
    oauth: OAuthSettings = Field(default_factory=OAuthSettings)
    disabled: bool = Field(default=False, description="Keep the entry, but do not use it.")
    trust: bool = Field(default=False, description="Its output is trusted, and its tools need no approval.")
    timeout: float = Field(default=60, gt=0, description="Seconds for a call. Above 3600, milliseconds.")
    include_tools: list[str] = Field(default=["*"], description="The only tools to use, by the server's names.")
    exclude_tools: list[str] = Field(default=[], description="Tools not to use.")
    _fault: str = PrivateAttr(default="")
    _notes: tuple[str, ...] = PrivateAttr(default=())

    @classmethod
    def unusable(cls, fault: str) -> Self:
        entry = cls.model_construct()
        entry._fault = fault
        return entry

    @classmethod
    def read(cls, value: Any) -> Self:
        """Never raises: what is wrong with one entry is that server's fault alone."""
        if not isinstance(value, dict):
            return cls.unusable('Its entry should be an object with "command" or "url"')
        known = [*(field.alias or name for name, field in cls.model_fields.items()), *SYNONYMS, "enabled", "isActive"]
        # A key that may be a limit, or a slip for one of ours, stays in and is refused: without it the server could
        # do more than its owner meant.
        spare = [
            key for key in value if key not in IGNORED and not RESTRICTION.search(key) and not _resembles(key, known)
        ]
        notes = [f'The unknown key "{key}" is ignored.' for key in spare]
        notes += [f"{key} is ignored." for key in ("autoApprove", "alwaysAllow") if value.get(key)]
        kept = {key: item for key, item in value.items() if key not in spare}
        if spare and kept.pop("trust", None):  # In Gemini CLI it only skips prompts; here it also believes the output.
            notes.append("So is trust, until the entry has no unknown key.")
        try:
            entry = validate(cls, kept)
        except Invalid as error:
            if value.get("disabled") is True or value.get("enabled") is False:
                return cls(disabled=True)
            return cls.unusable(" ".join([*notes, f"Its entry cannot be used: {error}"]))
        entry._notes = tuple(notes)
        return entry

    @property
    def fault(self) -> str:
        """Why the entry cannot be used, if it cannot."""
        return self._fault

    @property
    def notes(self) -> tuple[str, ...]:
        """What in the entry has no effect."""
        return self._notes

    @model_validator(mode="before")
    @classmethod
    def _respell(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        if isinstance(value.get("transport"), dict):
            value = {key: item for key, item in value.items() if key != "transport"} | value["transport"]
        entry: dict[str, Any] = {}
        for key, item in value.items():
            if key in IGNORED or item is None:
                continue
            ours = SYNONYMS.get(key, key)
            if ours == "oauth" and not isinstance(item, dict):
                continue  # A switch or a method's name. The server itself says when it wants a login.
            if ours in ("includeTools", "excludeTools") and entry.get(ours, item) != item:
                raise ValueError(f"{ours} is given twice, in two spellings. Keep one")
            entry[ours] = item
        for switch in entry.pop("enabled", True), entry.pop("isActive", True):
            with suppress(Invalid):  # A variable that is not set is this server's fault alone, and is reported so.
                if not is_enabled({"enabled": switch}):
                    entry["disabled"] = True
        if isinstance(kind := entry.get("type"), str):
            kind = re.sub(r"streamable[-_]?", "", kind.lower())
            entry["type"] = {"local": "stdio", "remote": "http", "": "http"}.get(kind, kind)
        if isinstance(words := entry.get("command"), list) and words and "args" not in entry:
            entry |= {"command": words[0], "args": words[1:]}
        for key in "env", "headers":
            if isinstance(pairs := entry.get(key), dict):
                entry[key] = {
                    k: str(v).lower() if isinstance(v, bool) else v for k, v in pairs.items() if v is not None
                }
        return entry

    @model_validator(mode="after")
    def _one_way_in(self) -> Self:
        if self.disabled or self.fault:
            return self
        if bool(self.command) == bool(self.url):
            raise ValueError('give either "command" or "url"')
        if self.type and (self.type == "stdio") != bool(self.command):
            raise ValueError(f'the type {self.type} needs "{"url" if self.command else "command"}"')
        if self.url and not self.url.startswith(("http://", "https://", "${")):
            raise ValueError("url should start with http:// or https://")
        return self

    @property
    def seconds(self) -> float:
        return self.timeout / 1000 if self.timeout > LONGEST_SECONDS else self.timeout

    def wants(self, tool: str) -> bool:
        return tool not in self.exclude_tools and ("*" in self.include_tools or tool in self.include_tools)


def read_servers(value: Any) -> dict[str, McpServerSettings]:
    if value and not isinstance(value, dict):
        return {"mcpServers": McpServerSettings.unusable("It should be an object that holds each entry by its name")}
    return {name: McpServerSettings.read(entry) for name, entry in (value or {}).items()}


def _resembles(key: str, known: list[str]) -> bool:
    return bool(difflib.get_close_matches(key[:100].lower(), [each.lower() for each in known], cutoff=0.72))
