"""Which proxy a URL goes through, by HTTPS_PROXY, HTTP_PROXY, ALL_PROXY and NO_PROXY."""

import os
import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address, ip_network
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote, urlsplit

from symbiote.core.errors import Invalid

if TYPE_CHECKING:
    import aiohttp

VARIABLES = ("https_proxy", "http_proxy", "all_proxy", "no_proxy")
THIS_MACHINE = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
# Names are left to a SOCKS proxy under each spelling, since the machine may be unable to look them up.
_SCHEMES = {"http": "http", "https": "https", "socks": "socks5", "socks5": "socks5", "socks5h": "socks5"}
_PORTS = {"http": 80, "https": 443, "socks5": 1080}


@dataclass(frozen=True)
class Proxy:
    scheme: str
    """http, https or socks5."""
    host: str
    port: int
    username: str = field(default="", repr=False)
    password: str = field(default="", repr=False)

    def __str__(self) -> str:
        """The address without the credentials, which is safe to show."""
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def url(self) -> str:
        """With the credentials."""
        login = f"{quote(self.username, safe='')}:{quote(self.password, safe='')}@" if self.username else ""
        return f"{self.scheme}://{login}{self}"


class Proxies:
    def __init__(self, env: Mapping[str, str]) -> None:
        self.follow(env)

    def follow(self, env: Mapping[str, str]) -> None:
        """As in curl, a name in lower case wins over the same in upper case."""
        self._values = {name: (env.get(name) or env.get(name.upper(), "")).strip() for name in VARIABLES}

    def for_url(self, url: str) -> Proxy | None:
        """None means a direct connection. Raises Invalid if the variable that applies is malformed."""
        parts = urlsplit(url)
        secure = parts.scheme in ("https", "wss")
        return self.for_host(parts.hostname or "", parts.port or (443 if secure else 80), secure=secure)

    def for_host(self, host: str, port: int, *, secure: bool) -> Proxy | None:
        name = "https_proxy" if secure else "http_proxy"
        if not self._values[name]:
            name = "all_proxy"
        if not self._values[name] or self._is_direct(host.lower().removesuffix("."), port):
            return None
        return _parse(name, self._values[name])

    def httpx_options(self, url: str) -> dict[str, Any]:
        """Arguments for an httpx or httpx2 client that talks to this URL. Call it off the event loop."""
        proxy = self.for_url(url)
        options: dict[str, Any] = {"proxy": proxy.url if proxy else None, "trust_env": False}
        # Without trust_env httpx ignores these too, and they name the authority of a proxy that inspects TLS.
        if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
            options["verify"] = ssl.create_default_context()
        return options

    def connector(self) -> "aiohttp.TCPConnector":
        """For `aiohttp.ClientSession(connector=…)`. It chooses anew for each request, redirect and WebSocket."""
        from symbiote.config.connector import Connector

        return Connector(self)

    def environment(self) -> dict[str, str]:
        """The same choices for a child process that connects by itself, in the form that most programs read."""
        values = {}
        for name in ("https_proxy", "http_proxy"):
            if self._values[source := name if self._values[name] else "all_proxy"]:
                values[name] = self._values[source]
                with suppress(Invalid):  # The child may know a kind that we do not, and must not go direct instead.
                    values[name] = _parse(source, values[name]).url
        if values:
            direct = self._values["no_proxy"]
            values["no_proxy"] = "*" if direct == "*" else f"localhost,127.0.0.1,{direct}".rstrip(",")
            values["all_proxy"] = ""
        return values | {name.upper(): value for name, value in values.items()}

    def secrets(self) -> Iterator[str]:
        """The credentials, as written and as sent. A name that stands alone is a token."""
        for value in self._values.values():
            if login := value.split("://", 1)[-1].rpartition("@")[0]:
                secret = login.partition(":")[2] or login
                yield from (f"{login}@", secret, unquote(secret))

    def _is_direct(self, host: str, port: int) -> bool:
        if host in THIS_MACHINE or host.endswith(".localhost"):
            return True
        return any(_covers(entry, host, port) for entry in re.findall(r"[^,\s]+", self._values["no_proxy"].lower()))


def _parse(name: str, value: str) -> Proxy:
    with suppress(ValueError):
        parts = urlsplit(value if "://" in value else f"http://{value}")
        if (scheme := _SCHEMES.get(parts.scheme)) and parts.hostname and "@" not in parts.path + parts.query:
            login = (unquote(parts.username or ""), unquote(parts.password or ""))
            return Proxy(scheme, parts.hostname, parts.port or _PORTS[scheme], *login)
    raise Invalid(
        f"{name.upper()} is not a proxy's address. Write http://host:port, https://host:port or socks5://host:port, "
        "with any user:password@ percent-encoded."
    )


def _covers(entry: str, host: str, port: int) -> bool:
    """An entry of NO_PROXY is *, a domain with its subdomains, an address or a network, and may end in a port."""
    if entry == "*":
        return True
    if with_port := re.fullmatch(r"(\[.*\]|[^:]*):([0-9]+)", entry):
        if int(with_port[2]) != port:
            return False
        entry = with_port[1]
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry.strip("[]"), strict=False)
    return f".{host}".endswith(f".{entry.lstrip('*.').removesuffix('.')}")
