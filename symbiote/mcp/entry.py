"""Makes an entry ready to use: references filled in, paths whole, secrets known to the redactor."""

import re
import shlex
import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from symbiote.config.env import read_env
from symbiote.config.load import PLAIN_NAME, SECRET_NAME, UNFILLED, Config
from symbiote.config.mcp import McpServerSettings
from symbiote.core.errors import Invalid

EDITOR_REFERENCE = re.compile(r"\$\{(env|input):([^}]+)\}")
KEY_IN_PATH = re.compile(r"(?=.*[0-9A-Z]).{20,}")
# A word, a number, a path, a media type or a bare address: masking these would garble ordinary talk.
ORDINARY = re.compile(r"[A-Za-z][a-z]{0,14}|[\d.]{1,10}|(~?/|[A-Z]:\\)[^+=]*|(application|text)/.*|https?://[^/@?]+/?")


def resolve(server: str, entry: McpServerSettings, config: Config) -> McpServerSettings:
    """Raises Invalid if the entry names something that is not there."""
    try:
        return _resolved(server, entry, config)
    except (ValueError, RuntimeError) as error:  # An open quote, a null byte, or ~ with an unknown user.
        raise Invalid(f"Its command or one of its paths cannot be read: {error}") from None


def _resolved(server: str, entry: McpServerSettings, config: Config) -> McpServerSettings:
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

    if entry.fault:
        raise Invalid(entry.fault)
    unset, stored = config.unset.get(server), {}
    if entry.env_file and not unset:
        if _is_ours(file := path(entry.env_file), config):
            raise Invalid(f"Its envFile, {file}, holds Symbiote's own secrets. Name the variables it needs in env.")
        if not file.is_file():
            raise Invalid(f"Its envFile, {file}, does not exist.")
        stored = read_env(file)
    env = stored | {name: fill(value) for name, value in entry.env.items()}
    headers, url = {name: fill(value).strip() for name, value in entry.headers.items()}, fill(entry.url)
    for secret in (*_secrets(env), *_secrets(headers), *_in_url(url), *_in_path(url)):
        if not UNFILLED.fullmatch(secret):
            config.redact.add(secret)
    if unset:
        raise Invalid(f"{unset}.")
    if url:
        client = {"client_id": fill(entry.oauth.client_id), "client_secret": fill(entry.oauth.client_secret)}
        config.redact.add(client["client_secret"])
        return entry.model_copy(update={"url": url, "headers": headers, "oauth": entry.oauth.model_copy(update=client)})
    # Not the settings' folder, where a server that loads ./.env would find our keys, nor the workspace, where the
    # model could plant a module for it to import.
    cwd = path(entry.cwd) if entry.cwd else Path.home()
    if not cwd.is_dir():
        raise Invalid(f"Its cwd, {cwd}, is not a folder.")
    words = [fill(word) for word in (entry.command, *entry.args)]
    if not entry.args and " " in words[0] and not Path(words[0]).exists() and shutil.which(words[0].split()[0]):
        words = shlex.split(words[0])  # A whole command line in "command".
    if not entry.cwd:
        words = [_beside(config, word) for word in words]
    command = str(Path(words[0]).expanduser()) if words[0].startswith("~") else words[0]
    return entry.model_copy(update={"command": command, "args": words[1:], "env": env, "cwd": str(cwd)})


def takes_login(entry: McpServerSettings) -> bool:
    """A hosted server whose entry brings no Authorization of its own."""
    own = "authorization" in map(str.lower, entry.headers) or re.match(r"https?://[^/]*@", entry.url)
    return bool(entry.url) and not own


def _beside(config: Config, word: str) -> str:
    """`server.py` means the file beside the settings, if there is one."""
    file = config.path.parent / word
    found = re.fullmatch(r"[\w./\\-]{1,200}", word) and file.is_file() and not _is_ours(file, config)
    return str(file) if found else word


def _is_ours(file: Path, config: Config) -> bool:
    """By identity, since a link or another letter case can name the same file."""
    home, real = config.home, file.resolve()
    ours = [each for each in (home.env, home.settings, home.state, config.path) if each.exists()]
    return any(place.samefile(each) for place in (real, *real.parents) if place.exists() for each in ours)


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


def _in_path(url: str) -> list[str]:
    """Some hosts put the key in the path, and an error quotes the whole address."""
    return [each for each in re.split(r"[?#]", url)[0].split("/")[3:] if KEY_IN_PATH.fullmatch(each)]
