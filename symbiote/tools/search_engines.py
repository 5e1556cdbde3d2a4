"""The services behind web_search and arxiv_search, at the addresses that the owner has set."""

import asyncio
import html
import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass

import aiohttp

from symbiote.config.connector import ProxyFailed
from symbiote.config.proxy import Proxies
from symbiote.config.settings import SearchSettings, ToolSettings
from symbiote.core.errors import Invalid
from symbiote.core.streams import read_bounded
from symbiote.core.tools import ToolError
from symbiote.security.hosts import host_of, in_domains

SECONDS = 15
MOST_BYTES = 5_000_000
BRAVE_URL = "https://api.search.brave.com/res/v1/web/search"
BRAVE_WORDS = 50
ARXIV_PAUSE = 3
HINTS = {
    ("SearXNG", 403): "The owner must add json to search.formats in its settings.yml.",
    ("Brave", 401): "The owner should check search.apiKey.",
    ("Brave", 422): "The owner should check search.apiKey.",
}
# Engines read these as orders, such as to redirect the search to another site.
_BANG = re.compile(r"(?<!\S)(?:[!\\:<]\S*|\S+!)(?!\S)")
_EMPHASIS = re.compile(r"</?(?:strong|b|em)>")


@dataclass(frozen=True)
class Hit:
    title: str
    url: str
    snippet: str


class Engines:
    def __init__(self, settings: SearchSettings, tools: ToolSettings, env: Mapping[str, str]) -> None:
        self.follow(settings, tools, env)
        self._arxiv_turn, self._arxiv_free = asyncio.Lock(), 0.0

    def follow(self, settings: SearchSettings, tools: ToolSettings, env: Mapping[str, str]) -> None:
        self._settings, self._tools, self._env = settings, tools, env
        self._proxies = Proxies(env)

    async def web(self, query: str) -> list[Hit]:
        """One page of results from the chosen engine. Raises ToolError."""
        engine = {"duckduckgo": self._duckduckgo, "searxng": self._searxng, "brave": self._brave}[self._settings.engine]
        try:
            return await engine(query)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise ToolError("The search engine's answer could not be read. Is search.url right?") from None

    async def arxiv(self, params: Mapping[str, str]) -> bytes:
        """arXiv's terms allow one connection, and one request in three seconds."""
        async with self._arxiv_turn:
            await asyncio.sleep(self._arxiv_free - time.monotonic())
            self._arxiv_free = time.monotonic() + ARXIV_PAUSE
            return await ask(self._proxies, "arXiv", self._settings.arxiv_url, params)

    def allows(self, url: str) -> bool:
        try:
            host = host_of(url)
        except ToolError:
            return False
        allowed = self._tools.allowed_domains
        return not in_domains(host, self._tools.blocked_domains) and (allowed is None or in_domains(host, allowed))

    async def _duckduckgo(self, query: str) -> list[Hit]:
        try:
            return await asyncio.wait_for(asyncio.to_thread(self._ddgs, _without_bangs(query)), SECONDS + 5)
        except Invalid as error:
            raise ToolError(str(error)) from None
        except TimeoutError:
            raise ToolError("DuckDuckGo did not answer in time.") from None

    def _ddgs(self, query: str) -> list[Hit]:
        from ddgs.engines.duckduckgo import Duckduckgo
        from ddgs.exceptions import DDGSException

        # Not DDGS.text, which reports a refusal as "no results" and may turn to other companies' engines.
        url = self._settings.url or Duckduckgo.search_url
        proxy = self._proxies.for_url(url)
        # This client looks names up itself unless the scheme is socks5h.
        engine = Duckduckgo(proxy.url.replace("socks5:", "socks5h:", 1) if proxy else None, timeout=SECONDS)
        engine.search_url = url
        try:
            results = engine.search(query)
        except DDGSException:
            raise ToolError("DuckDuckGo could not be reached, or did not answer in time.") from None
        if results is None:
            raise ToolError("DuckDuckGo refused the search, as it does when asked too often. Try again later.")
        return [Hit(each.title, each.href, each.body) for each in results]

    async def _searxng(self, query: str) -> list[Hit]:
        url = f"{(self._settings.url or '').removesuffix('/search')}/search"
        answer = json.loads(await ask(self._proxies, "SearXNG", url, {"q": _without_bangs(query), "format": "json"}))
        if not answer["results"] and answer.get("unresponsive_engines"):
            raise ToolError("SearXNG found nothing, and some of its engines did not answer. Try again later.")
        return [_hit(each, "content") for each in answer["results"]]

    async def _brave(self, query: str) -> list[Hit]:
        if not (key := self._settings.api_key or self._env.get("BRAVE_API_KEY")):
            raise ToolError("Brave needs a key. The owner can set search.apiKey or BRAVE_API_KEY.")
        if len(query.split()) > BRAVE_WORDS:
            raise ToolError(f"Brave takes at most {BRAVE_WORDS} words. Shorten the query.")
        headers = {"X-Subscription-Token": key, "Accept": "application/json"}
        answer = json.loads(
            await ask(self._proxies, "Brave", self._settings.url or BRAVE_URL, {"q": query, "count": "20"}, headers)
        )
        return [_hit(each, "description") for each in (answer.get("web") or {}).get("results", [])]


async def ask(
    proxies: Proxies, service: str, url: str, params: Mapping[str, str], headers: Mapping[str, str] | None = None
) -> bytes:
    """The address is the owner's, so it may be private. A redirect's would not be, so none is followed."""
    try:
        async with (
            asyncio.timeout(SECONDS),
            aiohttp.ClientSession(
                connector=proxies.connector(), headers={"User-Agent": "Symbiote", **(headers or {})}
            ) as session,
            session.get(url, params=params, allow_redirects=False) as response,
        ):
            if (status := response.status) != 200:
                hint = HINTS.get((service, status), "Try again later." if status == 429 or status >= 500 else "")
                raise ToolError(f"{service} answered with HTTP {status}. {hint}".strip())
            too_large = ToolError(f"{service} sent more than {MOST_BYTES:,} bytes.")
            return await read_bounded(response.content.iter_chunked(65536), MOST_BYTES, too_large)
    except TimeoutError:
        raise ToolError(f"{service} did not answer within {SECONDS} seconds.") from None
    except ProxyFailed as error:
        raise ToolError(f"{service} could not be reached. {error}") from None
    except (aiohttp.ClientError, OSError):
        raise ToolError(f"{service} could not be reached, or broke off its answer.") from None


def _hit(result: Mapping[str, str | None], snippet: str) -> Hit:
    title, text = (html.unescape(_EMPHASIS.sub("", result.get(key) or "")) for key in ("title", snippet))
    return Hit(title, str(result.get("url")), text)


def _without_bangs(query: str) -> str:
    return _BANG.sub(lambda word: f'"{word[0]}"', query)
