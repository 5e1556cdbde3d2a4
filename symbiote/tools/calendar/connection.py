"""Requests to one calendar's server. No error quotes an address, since a private link is a secret."""

import asyncio
import re
import socket
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass

import aiohttp
from yarl import URL

from symbiote.config.calendars import CalendarSettings
from symbiote.config.connector import ProxyFailed
from symbiote.config.proxy import Proxies
from symbiote.config.settings import ToolSettings
from symbiote.core.streams import read_bounded
from symbiote.core.tools import ToolError
from symbiote.security.address import AddressGuard, is_public
from symbiote.security.dialer import Dialer
from symbiote.security.hosts import in_domains
from symbiote.tools.fetch import HEADERS, MOST_BYTES, MOST_REDIRECTS, REDIRECTS, GuardedConnector

SECONDS = 30
ICLOUD = "icloud.com"  # It keeps each account on a sibling of the host at which one signs in.


@dataclass(frozen=True)
class Answer:
    url: URL
    """Where the redirects ended."""
    status: int
    headers: Mapping[str, str]
    charset: str | None
    body: bytes

    def require(self, *statuses: int) -> None:
        if self.status not in statuses:
            causes = {
                401: "Check the calendar's user and password. Many services want an app password.",
                403: "It does not allow that.",
                404: "Check the calendar's url. A private link may have been reset.",
                412: "Somebody changed the event meanwhile, so it was left as it is. Look at it again.",
            }
            raise ToolError(f"The server answered with HTTP {self.status}. {causes.get(self.status, '')}".strip())


class Connection:
    def __init__(self, settings: CalendarSettings, proxies: Proxies) -> None:
        written = URL(re.sub(r"(?i)\Awebcals?:", "https:", settings.url))
        self.url = written.with_user(None)
        user, password = settings.user or written.user, settings.password or written.password
        login = b64encode(f"{user}:{password or ''}".encode()).decode()
        self._login = f"Basic {login}" if user else ""
        self._public_only = Dialer(AddressGuard(ToolSettings()), proxies)

    async def request(self, method: str, url: URL, headers: Mapping[str, str], body: str | None = None) -> Answer:
        """Follows redirects with the same method. Raises ToolError."""
        try:
            async with asyncio.timeout(SECONDS):
                for _ in range(MOST_REDIRECTS + 1):
                    answer = await self._send(method, url, headers, body)
                    if answer.status not in REDIRECTS or "Location" not in answer.headers:
                        return answer
                    url = url.join(URL(answer.headers["Location"]))
        except TimeoutError:
            raise ToolError(f"{url.host} did not finish answering within {SECONDS} seconds.") from None
        except ProxyFailed as error:
            raise ToolError(str(error)) from None
        except aiohttp.ClientSSLError:
            raise ToolError(f"{url.host} has no valid certificate, or does not speak TLS.") from None
        except (aiohttp.ClientError, OSError, ValueError):
            raise ToolError(f"{url.host} cannot be reached, or sent a broken answer.") from None
        raise ToolError(f"The address redirects more than {MOST_REDIRECTS} times.")

    async def _send(self, method: str, url: URL, headers: Mapping[str, str], body: str | None) -> Answer:
        if url.scheme not in ("https", self.url.scheme):
            raise ToolError("The server leads on to an address without https, which is refused.")
        sent = {**HEADERS, "Accept": "text/calendar, */*;q=0.8", **headers}
        if self._login and self._is_same_site(url):
            if url.scheme == "http" and not await self._is_near(url):
                raise ToolError("A password goes over http only to a private host, and through no proxy. Use https.")
            sent["Authorization"] = self._login
        elif body and method == "PUT" and not self._is_same_site(url):
            raise ToolError("The server leads on to another site, to which no event is sent.")
        connector = self._public_only.proxies.connector() if self._is_own(url) else GuardedConnector(self._public_only)
        try:
            async with (
                aiohttp.ClientSession(connector=connector, max_field_size=65536) as session,
                session.request(method, url, headers=sent, data=body, allow_redirects=False) as response,
            ):
                too_large = ToolError(f"The calendar is larger than the limit of {MOST_BYTES:,} bytes.")
                data = await read_bounded(response.content.iter_chunked(65536), MOST_BYTES, too_large)
                return Answer(url, response.status, response.headers, response.charset, data)
        except ToolError as error:
            if "tools.allowPrivateHosts" in str(error):  # That cure is for the web tools.
                raise ToolError(f"The server leads on to {url.host}, which may be private and is refused.") from None
            raise

    def _is_own(self, url: URL) -> bool:
        """The server that the owner wrote down, which alone may be private."""
        return url.host == self.url.host and url.port in (self.url.port, 443)

    def _is_same_site(self, url: URL) -> bool:
        own = self.url.host or ""
        site = ICLOUD if in_domains(own, [ICLOUD]) else own
        return self._is_own(url) or (url.scheme == "https" and url.port == 443 and in_domains(url.host or "", [site]))

    async def _is_near(self, url: URL) -> bool:
        host, port = url.raw_host or "", url.port or 80
        if self._public_only.proxy_for(host, port, tls=False):
            return False
        found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
        return not any(is_public(str(each[4][0])) for each in found)
