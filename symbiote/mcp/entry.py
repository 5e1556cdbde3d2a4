"""Makes an entry ready to use: references filled in, paths whole, secrets known to the redactor."""

import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from symbiote.config.env import read_env
from symbiote.config.load import PLAIN_NAME, SECRET_NAME, Config
from symbiote.config.mcp import McpServerSettings
from symbiote.core.errors import Invalid

EDITOR_REFERENCE = re.compile(r"\$\{(env|input):([^}]+)\}")
# A word, a number, a path, a media type or a bare address: masking these would garble ordinary talk.
ORDINARY = re.compile(r"[A-Za-z][a-z]{0,14}|[\d.]{1,10}|(~?/|[A-Z]:\\)[^+=]*|(application|text)/.*|https?://[^/@?]+/?")


def resolve(entry: McpServerSettings, config: Config) -> McpServerSettings:
    """Raises Invalid if the entry names something that is not there."""

    def look_up(match: re.Match[str]) -> str:
        if match[1] == "input":
            raise Invalid(f"{match[0]} is an editor's prompt. Write ${{NAME}}, and put NAME=… in {config.home.env}.")
        if match[2] not in config.env:
            raise Invalid(f"{match[0]} is not set. Add {match[2]}=… to {config.home.env}.")
        return config.env[match[2]]

    def fill(text: str) -> str:
        return EDITOR_REFERENCE.sub(look_up, text)

    def path(text: str) -> Path:
        return config.path.parent / Path(fill(text)).expanduser()

    if entry.env_file and not path(entry.env_file).is_file():
        raise Invalid(f"Its envFile, {path(entry.env_file)}, does not exist.")
    env = (read_env(path(entry.env_file)) if entry.env_file else {}) | {k: fill(v) for k, v in entry.env.items()}
    headers, url = {name: fill(value).strip() for name, value in entry.headers.items()}, fill(entry.url)
    for secret in (*_secrets(env), *_secrets(headers), *_in_url(url)):
        config.redact.add(secret)
    if url:
        return entry.model_copy(update={"url": url, "headers": headers})
    # Not the settings' folder, where a server that loads ./.env would find our keys, nor the workspace, where the
    # model could plant a module for it to import.
    cwd = path(entry.cwd) if entry.cwd else Path.home()
    if not cwd.is_dir():
        raise Invalid(f"Its cwd, {cwd}, is not a folder.")
    words = [fill(word) for word in (entry.command, *entry.args)]
    if not entry.args and " " in words[0] and not Path(words[0]).exists() and shutil.which(words[0].split()[0]):
        words = shlex.split(words[0])  # A whole command line in "command".
    if not entry.cwd:
        words = [_beside(config.path.parent, word) for word in words]
    command = str(Path(words[0]).expanduser()) if words[0].startswith("~") else words[0]
    return entry.model_copy(update={"command": command, "args": words[1:], "env": env, "cwd": str(cwd)})


def _beside(folder: Path, word: str) -> str:
    """`server.py` means the file beside the settings, if there is one."""
    return str(folder / word) if re.fullmatch(r"[\w./\\-]{1,200}", word) and (folder / word).is_file() else word


def _secrets(values: Mapping[str, str]) -> Iterator[str]:
    for name, value in values.items():
        if SECRET_NAME.search(name) or not (PLAIN_NAME.search(name) or ORDINARY.fullmatch(value)):
            yield value
            yield re.sub(r"(?i)^(bearer|basic|token) +", "", value)
        yield from _in_url(value)


def _in_url(text: str) -> Iterator[str]:
    if password := re.match(r"[\w+]+://[^/:@]*:([^/@]+)@", text):
        yield password[1]
    if re.match(r"https?://[^\[\]]*$", text):
        yield from (value for name, value in parse_qsl(urlsplit(text).query) if SECRET_NAME.search(name))
