"""Takes each of aiohttp's requests through the proxy that applies to it."""

from typing import Any

import aiohttp
from aiohttp.connector import Connection
from yarl import URL

from symbiote.config.proxy import Proxies, Proxy
from symbiote.core.errors import Invalid


class ProxyFailed(aiohttp.ClientOSError):
    """Its text names the proxy and the cause, and holds no credentials."""


class Connector(aiohttp.TCPConnector):
    def __init__(self, proxies: Proxies, **options: Any) -> None:
        super().__init__(**options)
        self._proxies = proxies
        self._socks: dict[Proxy, aiohttp.TCPConnector] = {}

    async def connect(
        self, req: aiohttp.ClientRequest, traces: list[Any], timeout: aiohttp.ClientTimeout
    ) -> Connection:
        try:
            proxy = self._proxies.for_url(str(req.url))
        except Invalid as error:
            raise ProxyFailed(str(error)) from None
        req.update_proxy(None, None, None)  # A library's session may have read the environment by itself.
        if proxy is None:
            return await super().connect(req, traces, timeout)
        if proxy.scheme == "socks5":
            return await self._through_socks(proxy, req, traces, timeout)
        req.update_proxy(URL(proxy.url), None, None)
        try:
            return await super().connect(req, traces, timeout)
        except aiohttp.ClientProxyConnectionError:
            raise unreachable(proxy) from None
        except aiohttp.ClientHttpProxyError as error:
            raise refused(proxy, req.url.host, error.status) from None

    async def close(self, *, abort_ssl: bool = False) -> None:
        for connector in self._socks.values():
            await connector.close(abort_ssl=abort_ssl)
        await super().close(abort_ssl=abort_ssl)

    async def _through_socks(
        self, proxy: Proxy, req: aiohttp.ClientRequest, traces: list[Any], timeout: aiohttp.ClientTimeout
    ) -> Connection:
        import aiohttp_socks as socks

        if proxy not in self._socks:
            self._socks[proxy] = socks.ProxyConnector.from_url(proxy.url, rdns=True)
        try:
            return await self._socks[proxy].connect(req, traces, timeout)
        except (socks.ProxyConnectionError, socks.ProxyTimeoutError):
            raise unreachable(proxy) from None
        except socks.ProxyError as error:
            raise refused(proxy, req.url.host, error.error_code) from None


def unreachable(proxy: Proxy) -> ProxyFailed:
    return ProxyFailed(f"The proxy at {proxy} cannot be reached.")


def refused(proxy: Proxy, host: str | None, code: int | None) -> ProxyFailed:
    """A SOCKS proxy gives no code when it turns down the credentials."""
    cure = " Check the user name and password in its address." if code in (407, None) else ""
    return ProxyFailed(f"The proxy at {proxy} did not connect to {host}{f' (code {code})' if code else ''}.{cure}")
