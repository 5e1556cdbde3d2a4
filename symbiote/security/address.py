"""Keeps requests that the model makes away from this machine and its network."""

import asyncio
import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from symbiote.config.settings import ToolSettings
from symbiote.core.tools import ToolError
from symbiote.security.hosts import host_of, in_domains, matches

Address = IPv4Address | IPv6Address

_NAT64 = ip_network("64:ff9b::/96")
_UNICAST = ip_network("2000::/3")
# Some Python versions call these global. The last is Azure's host service.
_SPECIAL = [ip_network(text) for text in ("192.0.0.0/24", "192.88.99.0/24", "3fff::/20", "168.63.129.16/32")]


def is_public(ip: str | Address) -> bool:
    """Whether the address is globally routable. One that wraps an IPv4 address is judged by that."""
    address = ip_address(ip)
    if isinstance(address, IPv6Address):
        inner = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address.sixtofour
        if inner:
            return is_public(inner)
        if address not in _UNICAST:
            return False
    return address.is_global and not address.is_multicast and not any(address in block for block in _SPECIAL)


class UnknownHost(ToolError):
    """This machine cannot look the name up."""


class AddressGuard:
    is_public = staticmethod(is_public)

    def __init__(self, settings: ToolSettings) -> None:
        self.follow(settings)

    def follow(self, settings: ToolSettings) -> None:
        self._settings = settings
        self._networks = []
        for entry in settings.allow_private_hosts:
            with suppress(ValueError):  # The other entries are names.
                self._networks.append(ip_network(entry.strip("[] "), strict=False))

    def check_url(self, url: str) -> str:
        """The URL's host, if the owner's domain lists permit it. Raises ToolError."""
        host = host_of(url)
        literal = _literal(host)
        name = str(literal) if literal else host
        if in_domains(name, self._settings.blocked_domains):
            raise ToolError(f"{host} is refused: it is in tools.blockedDomains.")
        if self._settings.allowed_domains is not None and not in_domains(name, self._settings.allowed_domains):
            raise ToolError(f"{host} is refused: it is not in tools.allowedDomains.")
        return host

    def is_listed(self, host: str) -> bool:
        """Whether the owner permits this host whatever its address."""
        return matches(host, self._settings.allow_private_hosts)

    async def resolve(self, host: str, port: int) -> list[str]:
        """The host's permitted addresses. Connect to these: a second look-up of the name may give others."""
        literal = _literal(host)
        found = [literal] if literal else await _look_up(host, port)
        named = self.is_listed(host)
        permitted = [
            str(address)
            for address in dict.fromkeys(found)
            if named or is_public(address) or any(address in network for network in self._networks)
        ]
        if not permitted:
            raise ToolError(
                f"{host} is refused: it is a private address. The owner can list it in tools.allowPrivateHosts."
            )
        return permitted


def _literal(host: str) -> Address | None:
    """The address that the host spells, also in the old forms such as 0x7f.1 and 2130706433."""
    with suppress(ValueError):
        address = ip_address(host)
        return address.ipv4_mapped or address if isinstance(address, IPv6Address) else address
    with suppress(OSError, ValueError):
        return IPv4Address(socket.inet_aton(host))
    return None


async def _look_up(host: str, port: int) -> list[Address]:
    try:
        answers = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        raise UnknownHost(f"The host {host} was not found.") from None
    return [ip_address(answer[4][0]) for answer in answers]
