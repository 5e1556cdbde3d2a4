"""Checks for what others could reach."""

import ipaddress
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from symbiote.cli.doctor.finding import Finding, Patient, ok, warning, with_config, wrong
from symbiote.config.env import TOKEN
from symbiote.config.files import read_text
from symbiote.config.load import Config

SHORTEST_TOKEN, FEWEST_SYMBOLS = 20, 8
HARMLESS = {"web_search", "web_fetch", "arxiv_search", "tts", "schedule", "memory_search", "memory_recall"}
"""Tools that give a guest neither the owner's files nor the owner's voice."""


def files(patient: Patient) -> Iterator[Finding]:
    if sys.platform == "win32":
        yield ok("File modes are not checked on Windows.")
    else:
        home, found = patient.home, []
        private = [home.env, home.state]
        if (config := patient.config) and config.path.exists():
            written = read_text(config.path)
            private += [config.path] if config.redact(written) != written else []  # It holds a secret itself.
        for path in dict.fromkeys([*private, home.root, home.settings, home.workspace]):
            bits, verb, change = (0o077, "open", "go-rwx") if path in private else (0o002, "change", "o-w")
            if path.exists() and path.stat().st_mode & bits:
                found.append(wrong(f"Other users may {verb} {path}.", f"chmod {change} {shlex.quote(str(path))}"))
        yield from found or [ok("Secrets and state are yours alone.")]


@with_config
def token(config: Config) -> Iterator[Finding]:
    if not config.token:
        yield ok(f"{TOKEN} will be made at the first start.")
    elif len(config.token) < SHORTEST_TOKEN or len(set(config.token)) < FEWEST_SYMBOLS:
        cure = f"Remove it from {config.home.env} and the environment. The next start makes a strong one."
        yield wrong(f"{TOKEN} is weak enough to guess.", cure)
    else:
        yield ok(f"{TOKEN} is long enough.")


@with_config
def network(config: Config) -> Iterator[Finding]:
    settings, found = config.settings, []
    if not _is_loopback(settings.web_host):
        text = f"webHost is {settings.web_host}, so other machines can reach the API, without encryption."
        found.append(warning(text, 'Set webHost to "127.0.0.1", and use a VPN or an HTTPS proxy with publicUrl.'))
    urls = [("publicUrl", settings.public_url), *((f"The baseUrl of {e.type}", e.base_url) for e in settings.chain)]
    for name, url in urls:
        if url and (parts := urlsplit(url)).scheme == "http" and not _is_loopback(parts.hostname or ""):
            text = f"{name} is plain HTTP to {parts.hostname}, so the network sees chats and tokens."
            found.append(warning(text, "Use https://, unless that is inside a VPN."))
    yield from found or [ok("The daemon listens on loopback alone.")]


@with_config
def grants(config: Config) -> Iterator[Finding]:
    tools, found = config.settings.tools, []
    for guest, names in tools.grants.items():
        if risky := sorted(set(names) - HARMLESS):
            who = "Every guest" if guest == "*" else f"The guest {guest}"
            found.append(warning(f"{who} may use {', '.join(risky)}.", "Keep only what is needed in tools.grants."))
    if tools.allow:
        text = f"A hostile page could use these without your approval: {', '.join(tools.allow)}."
        found.append(warning(text, "Remove them from tools.allow, and use `/approve always` instead."))
    for key, hosts in ("trustedHosts", tools.trusted_hosts), ("allowPrivateHosts", tools.allow_private_hosts):
        for host in hosts:
            if host.endswith("/0") or ("*" in host and "." not in host.strip("*.")):
                found.append(warning(f'"{host}" in tools.{key} covers hosts that are not yours.', "Name each host."))
    for folder in tools.folders:
        if Path.home().resolve().is_relative_to((config.home.root / Path(folder).expanduser()).resolve()):
            text = f'"{folder}" in tools.folders opens your whole home folder, SSH keys included.'
            found.append(warning(text, "List only the folders that the agent works in."))
    yield from found or [ok("Nothing risky is granted.")]


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
