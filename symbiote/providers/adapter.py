"""What all providers share: a client built on first use, and errors that name their cause."""

import asyncio
import email.utils
import logging
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from types import ModuleType
from typing import Any, Protocol
from urllib.parse import urlsplit

from symbiote.config.proxy import Proxies
from symbiote.core.models import ModelReply, ModelRequest, ProviderError
from symbiote.core.redact import Redactor
from symbiote.core.text import shorten, well_formed
from symbiote.providers.choices import Choice, Trial
from symbiote.providers.pacing import Pacer
from symbiote.providers.profile import Profile
from symbiote.providers.reasoning import ROOM, reasoning_choice

log = logging.getLogger(__name__)
BROKE_OFF = "The answer broke off before its end."
REFUSALS = {
    401: "The key was refused",
    403: "The key does not allow this",
    404: "The model or the address was not found",
    429: "A rate limit or quota was reached",
}


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    type: str
    model: str
    url: str
    key: str = field(repr=False)
    window: int | None
    local: bool
    reasoning: str | None = None
    connect_seconds: float = 4
    profile: Profile = field(default_factory=Profile)
    proxies: Proxies = field(default=Proxies({}), repr=False, compare=False)

    @property
    def host(self) -> str:
        """The part of the address that is safe to show."""
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def patience(self) -> float:
        """Seconds of silence to allow. A local server may load the model and read the prompt on a slow CPU first."""
        return 900 if self.local else 300

    def http_options(self) -> dict[str, Any]:
        """Arguments for an httpx or httpx2 client: the proxy that applies, and none for a server on this machine."""
        return self.proxies.httpx_options(self.url)

    def unreachable(self, cause: str) -> str:
        proxy = self.proxies.for_url(self.url)
        return f"Could not reach {self.host}{f' through the proxy at {proxy}' if proxy else ''}: {cause}"


class Client(Protocol):
    async def close(self) -> None: ...


class Adapter(ABC):
    """One model at one service, through its SDK. It asks again only to mend a refusal; retries belong to the chain.

    Reasoning and pieces of a call are streamed as empty text, so that the chain can tell work from a stall.
    """

    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.model = endpoint.model
        self.label = f"{endpoint.type}/{endpoint.model}"
        self.redact = Redactor([endpoint.key])
        self.thinks = endpoint.profile.thinks
        self.reasoning = reasoning_choice(endpoint.profile.reasoning_style, endpoint.reasoning)
        self.choices: list[Choice[Any]] = []
        """The other parts of a request that have several forms. A refusal is laid on the first that it names."""
        self._temperature = Choice(
            "a temperature", "temperature", [True, False] if endpoint.profile.temperature else [False]
        )
        self._loading: asyncio.Task[Client] | None = None

    async def window(self) -> int:
        """The most tokens that a request and its reply may hold."""
        return self.endpoint.window or 16_000

    async def reports_small(self) -> bool:
        """Whether the server says that the model is a small one."""
        return False

    def thinking_tokens(self) -> int:
        """The room that the model's thinking needs, where the service counts it in the reply's limit."""
        level = self.endpoint.reasoning
        if level == "off":
            return ROOM["low"] if self.reasoning.at else 0  # it refused to stop
        if level:
            return ROOM[level]
        return ROOM["medium"] if self.thinks else 0

    @abstractmethod
    def load(self) -> Client:
        """Import the SDK and build its client. Runs in a thread."""

    @abstractmethod
    async def ask(self, client: Any, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        """Make one request with the client that `load` gave."""

    @abstractmethod
    def explain(self, error: Exception) -> str | None:
        """The plain cause of an error from the SDK or its transport; None for any other."""

    def explain_transport(self, error: BaseException, http: ModuleType) -> str | None:
        """The cause of a failed connection. `http` is httpx or httpx2, whichever the SDK uses."""
        if isinstance(error, (http.ConnectError, http.ConnectTimeout, http.ProxyError)):
            return self.endpoint.unreachable(str(error) or "it did not answer in time")
        if isinstance(error, http.TimeoutException):
            return f"{self.endpoint.host} did not answer in time."
        return f"{BROKE_OFF} {error}" if isinstance(error, (http.HTTPError, OSError)) else None

    async def prepare(self) -> Client:
        self._loading = self._loading or asyncio.create_task(asyncio.to_thread(self.load))
        try:
            return await asyncio.shield(self._loading)  # other turns wait for the same load
        except Exception as error:
            raise ProviderError(f"The client could not be set up: {error}") from error

    async def complete(self, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        client, pacer = await self.prepare(), Pacer(on_text)
        choices = [*self.choices, self.reasoning]
        if request.temperature is not None:
            choices.insert(0, self._temperature)
        trial = Trial(choices)
        while True:
            if request.temperature is not None and not self._temperature.form:
                request = replace(request, temperature=None)
            try:
                return await self._attempt(client, request, pacer.add)
            except ProviderError as error:
                if pacer.began or error.status not in (400, 422) or not (blamed := trial.mend(str(error))):
                    raise
                log.info("%s refused the request over %s, and is asked another way: %s", self.label, blamed.name, error)
            finally:
                pacer.flush()

    async def _attempt(self, client: Client, request: ModelRequest, on_text: Callable[[str], None]) -> ModelReply:
        try:
            return await self.ask(client, request, on_text)
        except Exception as error:
            cause = str(error) if isinstance(error, ProviderError) else self.explain(error)
            if not cause and isinstance(error, (ValueError, LookupError, TypeError, AttributeError)):
                cause = f"The answer from {self.endpoint.host} could not be read ({error!r})."
            if not cause:
                raise
            cause = shorten(well_formed(self.redact(cause)), 800)
            raise ProviderError(cause, *_status_and_wait(error)) from error

    async def close(self) -> None:
        if self._loading:
            loading, self._loading = self._loading, None
            await asyncio.wait([loading])
            if not loading.cancelled() and not loading.exception():
                await loading.result().close()


def _status_and_wait(error: Exception) -> tuple[int | None, float | None]:
    """Every SDK's error carries the status, and most the response, under one of these names."""
    if isinstance(error, ProviderError):
        return error.status, error.retry_after
    status = getattr(error, "status_code", None) or getattr(error, "code", None)
    wait = getattr(getattr(error, "response", None), "headers", {}).get("retry-after", "")
    return status if isinstance(status, int) and status >= 400 else None, retry_after(wait)


def retry_after(header: str) -> float | None:
    """Seconds, from a number or a date."""
    if re.fullmatch(r"\d+(\.\d+)?", header):
        return float(header)
    date = email.utils.parsedate_tz(header)
    return max(0, email.utils.mktime_tz(date) - time.time()) if date else None


def refused(status: int, detail: str) -> str:
    kind = REFUSALS.get(status, "The service failed" if status >= 500 else "The request was refused")
    return f"{kind} (HTTP {status}): {detail}"
