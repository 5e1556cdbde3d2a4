"""Which values in the settings are secrets, and showing the settings without them."""

import re
from typing import Any, Self

from symbiote.config.keys import Key, dotted, leaves, value_at, with_value
from symbiote.config.load import PLAIN_NAME, SECRET_NAME, SERVER_REFERENCE
from symbiote.config.storage import database_secrets
from symbiote.core.errors import Invalid

MASK = "********"
NAMED = ("mcpServers", "calendars", "agents", "plugins", "channels")
"""Sections whose entries the owner names. A server called monkey holds no key."""
PAIRS = {"env", "environment", "headers", "http_headers"}
HINT = re.compile(r"(?i)key|token|secret|pass|pwd|auth|credential|cookie|bearer|signature")
TOKEN = re.compile(
    r"(?<![A-Za-z0-9])(?:(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{16,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-"
    r"|(?:sk|pk|gh[pousr]|github_pat|glpat|xox[a-z]|xapp)[-_][\w-]{8,})"
)
LEAD = re.compile(r"(?i)(?:-*[a-z][\w-]*(?:=(?=[^=])|:(?!//) *))?(?:(?:bearer|basic|token) +)?")
"""What stands before the secret in `--token=…` or `Authorization: Bearer …`."""
SCHEME = re.compile(r"(?i)(?:(?:bearer|basic|token) +)?")
PASSWORD_PAIR = re.compile(r"(?i)\b(?:password|pwd)=[^\s;&]")
"""As in a database's connection string."""
HARMLESS = re.compile(r"[A-Za-z]{1,12}|[\d.]{1,6}|[a-z]+/[a-z+.-]+|[a-z]+(-[a-z]+)-\d|(~|\.{0,2})/[\w./ -]*")


class Hidden(str):
    """The mask, with the value that it stands for."""

    value: Any

    @classmethod
    def of(cls, value: Any) -> Self:
        mask = cls(MASK)
        mask.value = value
        return mask


def masked(written: Any) -> Any:
    for key in secret_keys(written):
        written = with_value(written, key, Hidden.of(value_at(written, key)))
    return written


def secret_keys(settings: Any) -> list[Key]:
    """Where a secret stands written out. A mask or a reference is none."""
    return [key for key, value in leaves(settings) if value != MASK and _is_secret(settings, key, value)]


def secret_start(key: Key, text: str) -> int:
    """Where the secret begins in its value. What leads up to it stays in the file."""
    if key[0] != "mcpServers":
        return 0
    match = (LEAD if isinstance(key[-1], int) else SCHEME).match(text)
    return match.end() if match else 0


def unmasked(edited: Any, shown: Any, key: Key = ()) -> Any:
    """Puts back what each mask stands for in `shown`, the masked settings that were edited."""
    if isinstance(edited, dict):
        return {name: unmasked(item, value_at(shown, (name,)), (*key, name)) for name, item in edited.items()}
    if isinstance(edited, list):
        sources = _sources(edited, shown if isinstance(shown, list) else [])
        return [unmasked(item, sources.get(at), (*key, at)) for at, item in enumerate(edited)]
    if edited != MASK:
        return edited
    for each in edited, shown:
        if isinstance(each, Hidden):
            return each.value
    raise Invalid(f"{dotted(key)}: it is not clear which secret {MASK} stands for here. Give the value itself.")


def _sources(edited: list[Any], shown: list[Any]) -> dict[int, Any]:
    """The entry that each was before. Entries may have moved, and no key may end up with another provider."""

    def likeness(new: int, old: int) -> int:
        one, other = edited[new], shown[old]
        if isinstance(one, dict) and isinstance(other, dict) and one.get("type") == other.get("type"):
            same_place = one.get("baseUrl") == other.get("baseUrl")
            return 1 + 1000 * (one == other) + 100 * same_place + sum(other.get(name) == one[name] for name in one)
        return 0

    pairs = [(new, old) for new in range(len(edited)) for old in range(len(shown)) if likeness(new, old)]
    sources: dict[int, int] = {}
    for new, old in sorted(pairs, key=lambda pair: -likeness(*pair)):
        if new not in sources and old not in sources.values():
            sources[new] = old
    if edited.count(MASK) == shown.count(MASK):
        sources |= zip(*([at for at, item in enumerate(each) if item == MASK] for each in (edited, shown)), strict=True)
    runs = _runs(shown)
    for flag, places in _runs(edited).items():
        if len(places) == len(runs.get(flag, ())):
            sources |= zip(places, runs[flag], strict=True)
    return {new: shown[old] for new, old in sources.items()}


def _runs(arguments: list[Any]) -> dict[str, list[int]]:
    """The places of the masks, by the plain argument that comes before them."""
    runs: dict[str, list[int]] = {}
    flag = ""
    for at, item in enumerate(arguments):
        if item == MASK:
            runs.setdefault(flag, []).append(at)
        else:
            flag = str(item)
    return runs


def _is_secret(settings: Any, key: Key, value: Any) -> bool:
    if isinstance(value, bool) or not isinstance(value, str | int) or not key:
        return False
    text = SERVER_REFERENCE.sub(lambda match: match[2] or "", str(value))
    rest = text[secret_start(key, text) :]
    if not rest or (text != str(value) and not re.search(r"\w", rest)):
        return False
    if key[0] == "contacts" or key[:2] in (("tools", "secrets"), ("tools", "grants")):
        return False
    names = [part for part in key[2 if key[0] in NAMED else 0 :] if isinstance(part, str)]
    if key == ("storage", "url"):  # The pattern also catches one that is too wrong to be read.
        return any(database_secrets(text)) or bool(re.search(r":(?!//).+@", text) or PASSWORD_PAIR.search(text))
    if key[:2] == ("ipc", "keyring"):
        return key[3:] in ((), ("secret",)) or _url_holds_secret(text)
    if any(map(SECRET_NAME.search, names)) or _url_holds_secret(text) or PASSWORD_PAIR.search(text):
        return True
    if key[0] == "calendars" and names == ["url"]:
        return text == value and bool(re.search(r"://[^/?]*(/+[^/]|/*\?)", text))
    if key[0] == "mcpServers" and PAIRS.intersection(names[:-1]):
        plain = PLAIN_NAME.search(names[-1]) or (HARMLESS.fullmatch(rest) and not HINT.search(names[-1]))
        return not plain and not (text != value and not TOKEN.search(text) and not HINT.search(names[-1]))
    if key[0] == "mcpServers" and names[-1:] in (["args"], ["command"]):
        return _is_secret_argument(settings, key, text)
    return key[0] == "plugins" and bool(TOKEN.search(text))


def _is_secret_argument(settings: Any, key: Key, text: str) -> bool:
    if text.startswith(("/", "~", ".")):
        return False
    at, start = key[-1], secret_start(key, text)
    before = str(value_at(settings, (*key[:-1], at - 1))) if isinstance(at, int) and at else ""
    follows_flag = re.fullmatch(r"-[\w-]+", before) and HINT.search(before) and not text.startswith("-")
    in_line = any(HINT.search(flag) for flag in re.findall(r"\s(-[\w-]+)[= ]\S", text))
    return bool(follows_flag or in_line or HINT.search(text[:start]) or TOKEN.search(text))


def _url_holds_secret(text: str) -> bool:
    if not (url := re.search(r"://(?:([^/?#\s]*)@)?[^/?#\s]*(\S*)", text)):
        return False
    user, colon, password = (url[1] or "").partition(":")
    in_query = any(map(HINT.search, re.findall(r"[?&]([^=&]+)=[^&]", url[2])))
    return bool((password if colon else user) or in_query or TOKEN.search(url[2]))
