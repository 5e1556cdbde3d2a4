"""Downloads from the web through the address guard, and the tool that reads a page."""

import asyncio
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import unquote

import aiohttp
from aiohttp.client_proto import ResponseHandler
from pydantic import Field
from yarl import URL

from symbiote.config.connector import ProxyFailed
from symbiote.core.streams import read_bounded
from symbiote.core.tools import Reach, ToolContext, ToolError, ToolResult
from symbiote.security.dialer import Dialer, tls_context
from symbiote.storage.pictures import Pictures
from symbiote.tools.define import tool
from symbiote.tools.document_marks import SCAN_MARK
from symbiote.tools.readable import MOST_CHARS, MOST_SCANS, Reader

SECONDS = 30
MOST_REDIRECTS = 10
MOST_BYTES = 20_000_000
MOST_LINKS = 500
REDIRECTS = (301, 302, 303, 307, 308)
HEADERS = {"User-Agent": "Mozilla/5.0 (compatible; Symbiote)", "Accept": "text/html,*/*;q=0.8"}


@dataclass(frozen=True)
class Fetched:
    url: str
    """Where the redirects ended."""
    mime: str
    charset: str | None
    data: bytes


class GuardedConnector(aiohttp.BaseConnector):
    def __init__(self, dialer: Dialer) -> None:
        super().__init__(force_close=True)
        self._dialer = dialer
        self._writers: list[asyncio.StreamWriter] = []
        """Kept, since a writer that is collected closes its connection."""

    # The method that aiohttp's manual tells a connector to override.
    async def _create_connection(self, req: aiohttp.ClientRequest, traces: object, timeout: object) -> ResponseHandler:
        host, port = req.url.raw_host, req.url.port
        assert host and port is not None
        _, writer = await self._dialer.open(host, port, tls=req.is_ssl())
        self._writers.append(writer)
        if req.is_ssl():
            try:
                await writer.start_tls(await asyncio.to_thread(tls_context), server_hostname=host.rstrip("."))
            except OSError:
                raise ToolError(f"{host} has no valid certificate, or does not speak TLS.") from None
        handler = ResponseHandler(asyncio.get_running_loop())
        writer.transport.set_protocol(handler)
        handler.connection_made(writer.transport)
        return handler


class Fetcher:
    def __init__(self, dialer: Dialer, seconds: float = SECONDS) -> None:
        self._dialer, self._guard = dialer, dialer.guard
        self._seconds = seconds

    async def get(self, url: str, limit: int = MOST_BYTES) -> Fetched:
        """Download at most `limit` bytes, counted after decompression. Raises ToolError."""
        host = self._guard.check_url(url)
        try:
            async with asyncio.timeout(self._seconds):
                for _ in range(MOST_REDIRECTS + 1):
                    async with (
                        self._session(URL(url), host) as session,
                        session.get(url, allow_redirects=False) as response,
                    ):
                        if response.status not in REDIRECTS or "Location" not in response.headers:
                            data = await _body(response, host, limit)
                            return Fetched(str(response.url), response.content_type, response.charset, data)
                        url = str(response.url.join(URL(response.headers["Location"])))
                    host = self._guard.check_url(url)
        except TimeoutError:
            raise ToolError(f"{host} did not finish answering within {self._seconds:g} seconds.") from None
        except ProxyFailed as error:
            raise ToolError(str(error)) from None
        except (aiohttp.ClientError, OSError, ValueError):
            raise ToolError(f"{host} sent a broken or incomplete answer.") from None
        raise ToolError(f"The address redirects more than {MOST_REDIRECTS} times.")

    def _session(self, url: URL, host: str) -> aiohttp.ClientSession:
        # Many proxies tunnel to port 443 alone. A listed host needs no check, so it can be asked for in the usual way.
        usual = (
            url.scheme == "http"
            and self._guard.is_listed(host)
            and self._dialer.proxy_for(host, url.port or 80, tls=False)
        )
        return aiohttp.ClientSession(
            connector=self._dialer.proxies.connector() if usual else GuardedConnector(self._dialer),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers=HEADERS,
            max_field_size=65536,
        )


async def _body(response: aiohttp.ClientResponse, host: str, limit: int) -> bytes:
    # The status line's wording is the server's own, so only the number is passed on.
    if response.status >= 300:
        raise ToolError(f"{host} answered with HTTP {response.status}.")
    too_large = ToolError(f"The download is larger than the limit of {limit:,} bytes.")
    if (response.content_length or 0) > limit:
        raise too_large
    return await read_bounded(response.content.iter_chunked(65536), limit, too_large)


def echoes(link: str, request: str) -> bool:
    """A page that mirrors the request must not turn what the model composed into a link that is free to follow."""
    link, request = (unquote(unquote(text)) for text in (link.partition("#")[0], request))
    return link == request or link in request[1:]


@tool(replay=True, effect="none", reach=lambda ctx, a: Reach(url=a["url"], public=True))
async def web_fetch(ctx: ToolContext, url: str, maxChars: Annotated[int, Field(ge=1)] = 12_000) -> ToolResult:
    """Read a web page, document, JSON, text or image at a URL."""
    page = await ctx.use(Fetcher).get(url)
    if page.mime.startswith("image/") and page.mime != "image/svg+xml":
        return ToolResult("The address holds this picture.", images=(await ctx.use(Pictures).put_image(page.data),))
    content = await ctx.use(Reader).read(page.data, page.mime, page.charset, page.url)
    text = content.text[:maxChars] or "The address holds no text. It may be a page that needs a browser."
    if len(content.text) > maxChars:
        text += f"\n\n[Cut at {maxChars} of {len(content.text)} characters. Call again with a larger maxChars.]"
    elif len(content.text) == MOST_CHARS:
        text += f"\n\n[Only the first {MOST_CHARS} characters can be read.]"
    if len(SCAN_MARK.findall(text)) > MOST_SCANS:
        text += (
            f"\n\n[Only the first {MOST_SCANS} scans come as pictures. For the others, download the file and read it.]"
        )
    images = await ctx.use(Reader).scans(page.data, text, ctx.use(Pictures))
    links = [link for link in content.links if not echoes(link, url)]
    return ToolResult(text, images=images, links=tuple(links[:MOST_LINKS]))
