"""Posts JSON to a model service that has no SDK of its own, and hands back the answer as it comes."""

import json
from collections.abc import AsyncIterator, Mapping
from functools import lru_cache
from ssl import SSLContext

import aiohttp
from yarl import URL

from symbiote.config.connector import Connector
from symbiote.core.models import ProviderError
from symbiote.providers.adapter import Endpoint, refused, retry_after
from symbiote.providers.chat_answer import detail

HEADERS = {"Accept": "application/json", "Content-Type": "application/json", "User-Agent": "Symbiote"}
IDLE_SECONDS = 5  # Many self-hosted servers close an idle connection after so long.


class Stream:
    """An open response, under the names that the SDKs' responses have."""

    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._response = response

    def aiter_bytes(self) -> AsyncIterator[bytes]:
        return self._response.content.iter_any()

    async def aclose(self) -> None:
        self._response.release()


class PlainClient:
    def __init__(self, endpoint: Endpoint) -> None:
        """Call it off the event loop, since it may read certificates."""
        self._endpoint = endpoint
        self._session: aiohttp.ClientSession | None = None
        self._tls: SSLContext | bool = True
        if URL(endpoint.url).scheme == "https":
            import httpx2

            self._tls = httpx2.create_ssl_context()  # Unlike aiohttp's own, it trusts the keychain of macOS.

    async def post(self, base_url: str, path: str, content: bytes, key: str, headers: Mapping[str, str]) -> Stream:
        """Raises ProviderError if the service cannot be reached, or refuses."""
        url = _joined(base_url, path)
        if key and not (url.user or url.password):  # A login in the address takes the same header.
            headers = {**headers, "Authorization": f"Bearer {key}"}
        try:
            response = await self._open().post(url, data=content, headers=headers, ssl=self._tls)
        except TimeoutError:
            raise
        except (aiohttp.ClientError, OSError) as error:
            raise ProviderError(self._endpoint.unreachable(str(error) or "the connection was lost")) from error
        if response.status < 300:
            return Stream(response)
        async with response:
            cause = refused(
                response.status, _complaint(await response.text("utf-8", "replace")) or response.reason or ""
            )
        raise ProviderError(cause, response.status, retry_after(response.headers.get("Retry-After", "")))

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def _open(self) -> aiohttp.ClientSession:
        if not self._session:
            endpoint = self._endpoint
            self._session = aiohttp.ClientSession(
                connector=Connector(endpoint.proxies, limit=0, keepalive_timeout=IDLE_SECONDS),
                headers=HEADERS,
                timeout=aiohttp.ClientTimeout(
                    connect=endpoint.patience, sock_connect=endpoint.connect_seconds, sock_read=endpoint.patience
                ),
            )
        return self._session


@lru_cache
def _joined(base_url: str, path: str) -> URL:
    base = URL(base_url)
    return base.with_path(base.path.rstrip("/") + path, keep_query=True)


def _complaint(text: str) -> str:
    try:
        body = json.loads(text)
    except (ValueError, RecursionError):
        return text.strip()
    return detail(body.get("error") or body if isinstance(body, dict) else body)
