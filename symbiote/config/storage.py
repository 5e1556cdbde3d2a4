"""Where state is kept, if not in files."""

import re
from collections.abc import Iterator
from urllib.parse import quote, unquote

from pydantic import Field, field_validator

from symbiote.config.section import Section

_URL = re.compile(r"postgres(?:ql)?://(?:(?P<login>[^@/]*)@)?[^@?]*(?:\?(?P<query>.*))?")
_PAIR = re.compile(r"(?<!\w)(\w++)\s*+=\s*+(?:'((?:\\.|[^\\'])*)'|((?:\\.|[^\\\s'])(?:\\.|[^\\\s])*+))")


class StorageSettings(Section):
    url: str | None = Field(
        default=None,
        repr=False,
        description="A PostgreSQL database to keep the state in, as postgresql://USER:PASSWORD@HOST/DATABASE. "
        "Needs the extra `postgres`. By default, state is kept in files.",
    )
    schema_name: str = Field(default="symbiote", alias="schema", description="This agent's schema in that database.")

    @field_validator("url")
    @classmethod
    def _readable(cls, url: str | None) -> str | None:
        # With a bare @ or / in the password, a part of it would be taken for the host, and shown in errors.
        if url is not None and ("\0" in url or not url.strip() or not (_URL.fullmatch(url) or _is_pairs(url))):
            raise ValueError(
                "should be postgresql://USER:PASSWORD@HOST/DATABASE, with %40 for an @ and %2F for a / in the password"
            )
        return url

    @field_validator("schema_name")
    @classmethod
    def _nameable(cls, name: str) -> str:
        # The server would cut a longer name, and two agents could meet in one schema.
        if not (name.isprintable() and 0 < len(name.encode()) <= 63) or name.startswith(("pg_", "$")):
            raise ValueError("should be a name of 1 to 63 bytes that does not begin with pg_ or $")
        return name


def database_secrets(url: str) -> Iterator[str]:
    """The passwords in each form. One that is too short to be redacted alone is caught with what stands around it."""
    if match := _URL.fullmatch(url):
        pairs = [pair.partition("=") for pair in (match["query"] or "").split("&")]
        found = {f"{key}={value}": value for key, _, value in pairs if unquote(key).endswith("password")}
        found[f"://{match['login']}@"] = (match["login"] or "").partition(":")[2]
    else:
        found = {pair[0].strip(): pair[2] or pair[3] for pair in _PAIR.finditer(url) if pair[1].endswith("password")}
    for whole, password in found.items():
        if password:
            plain = unquote(password) if match else re.sub(r"\\(.)", r"\1", password)
            yield from (whole, password, plain, quote(plain, safe="", errors="replace"))


def _is_pairs(text: str) -> bool:
    return not _PAIR.sub("", text).strip()
