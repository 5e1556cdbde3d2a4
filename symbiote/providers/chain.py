"""The providers in their order: move on at once, and retry only when nobody is left."""

import asyncio
import logging
import math
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from symbiote.config.settings import ProviderSettings
from symbiote.core.backoff import Backoff
from symbiote.core.models import Draft, Meter, ModelReply, ModelRequest, OverBudget, ProviderError, TooLong
from symbiote.core.under_way import UnderWay
from symbiote.providers import failures
from symbiote.providers.adapter import Adapter
from symbiote.providers.advice import NO_SIGHT, advice_for
from symbiote.providers.discover import NO_PROVIDER, discover
from symbiote.providers.link import EmptyAnswer, Link, NoVision, ProviderStatus, ReasoningOnly
from symbiote.providers.table import make_provider

log = logging.getLogger(__name__)

RETRIES, FIRST_PAUSE, LONGEST_PAUSE = 3, 0.5, 2.0
PATIENCE = 10.0
"""No retry starts later than this after the first failure, so that an error comes within 15 seconds."""
LONGEST_WAIT = 120.0
"""The same for a provider that is up, and has said when its rate limit will pass."""
QUICK_CONNECT, LAST_CONNECT = 1.5, 4.0
UNKNOWN_WINDOW = 16_000


class Chain:
    def __init__(self, entries: Sequence[ProviderSettings], env: Mapping[str, str], meter: Meter) -> None:
        self._env, self._meter = env, meter
        self.links = self.link(entries, env)
        self._requests = UnderWay()
        self._replaced: set[Adapter] = set()
        self._closing: set[asyncio.Task[None]] = set()

    async def find(self) -> bool:
        """With nothing configured, look for a key or a running Ollama. Says whether there is a provider."""
        if not self.links:
            found = await discover(self._env)
            self.links = self.links or self.link(found, self._env)
        return bool(self.links)

    async def replace(self, entries: Sequence[ProviderSettings]) -> None:
        self.follow(self.link(entries, self._env), self._env)

    def follow(self, links: Sequence[Link], env: Mapping[str, str]) -> None:
        """An unchanged entry keeps what is known of it. A request under way ends on the clients that it began with."""
        old, before = self.links, {link.provider for link in self.links}
        self._env, self.links = env, [next((each for each in old if each.is_like(link)), link) for link in links]
        for kept, link in zip(self.links, links, strict=True):
            if kept.provider.endpoint != link.provider.endpoint:  # Its place in the chain sets its time to connect.
                kept.provider = link.provider
        if replaced := before - {link.provider for link in self.links}:
            self._replaced |= replaced
            self._closing.add(task := asyncio.create_task(self._close_after_requests(replaced)))
            task.add_done_callback(self._closing.discard)

    async def prepare(self) -> None:
        """Load the SDKs, the fallbacks' too: an import would take most of the time that a failover may."""
        for link in self.links:
            with suppress(ProviderError):
                await link.provider.prepare()

    async def warm_up(self) -> None:
        if await self.find():
            await self.prepare()
        else:
            log.warning(NO_PROVIDER)

    def status(self) -> list[ProviderStatus]:
        return [link.status() for link in self.links]

    async def window(self, prefer: str) -> int:
        if await self.find():
            with suppress(ProviderError):  # `complete` meets the same error, and deals with it.
                return await self._order(prefer)[0].window()
        return max((link.provider.endpoint.window or UNKNOWN_WINDOW for link in self.links), default=10**9)

    async def complete(self, request: ModelRequest, draft: Draft) -> ModelReply:
        with self._requests.one():
            return await self._complete(request, draft)

    async def _complete(self, request: ModelRequest, draft: Draft) -> ModelReply:
        if not await self.find():
            raise ProviderError(NO_PROVIDER)
        errors: dict[Link, ProviderError | OverBudget] = {}
        order, failed_at = self._order(request.prefer), None
        backoff = Backoff(FIRST_PAUSE, LONGEST_PAUSE, jitter=0.3)
        for retry in range(1 if request.optional else 1 + RETRIES):
            pause = backoff.next() if retry else 0
            if pause:
                await asyncio.sleep(pause)
            for at, link in enumerate(order):
                in_time = _deadline(link, failed_at, request) if failed_at else time.monotonic() + PATIENCE
                if max(link.not_before, time.monotonic()) <= in_time:
                    await _wait_for(link, draft)
                elif link in errors or (errors and link.resting):
                    continue
                try:
                    return await link.ask(
                        request, draft, self._meter, any(not each.resting for each in order[at + 1 :])
                    )
                except (ProviderError, OverBudget) as error:
                    if isinstance(error, TooLong) and not (request.squeezed or (errors and order[at + 1 :])):
                        raise
                    log.info("%s failed: %s", link.label, error)
                    draft.failed(link.label, str(error))
                    errors[link], failed_at = error, failed_at or time.monotonic()
            order = [link for link in order if link in errors and _may_pass(errors[link], first=not retry)]
            order = [
                link
                for link in sorted(order, key=lambda link: link.rate_limited)
                if failed_at and max(link.not_before, time.monotonic() + pause) < _deadline(link, failed_at, request)
            ]
            if not order or any(isinstance(each, TooLong) for each in errors.values()):
                break
        for failure in errors.values():
            if isinstance(failure, OverBudget) or (isinstance(failure, TooLong) and not request.squeezed):
                raise failure
        causes = " ".join(f"{link.label}: {each}" for link, each in errors.items())
        if request.needs_sight and all(isinstance(each, NoVision) for each in errors.values()):
            raise ProviderError(f"No model can see pictures. Add one that does to providers. {causes}", advice=NO_SIGHT)
        advice = next((advice_for(each) for each in errors.values() if isinstance(each, ProviderError)), "")
        raise ProviderError(f"No model answered. {causes}", advice=advice)

    async def close(self) -> None:
        for task in self._closing:
            task.cancel()
        for provider in (*self._replaced, *(link.provider for link in self.links)):
            await provider.close()

    async def _close_after_requests(self, providers: set[Adapter]) -> None:
        await self._requests.ended()
        for provider in providers:
            await provider.close()
        self._replaced -= providers

    def _order(self, prefer: str) -> list[Link]:
        """One that is cooling down goes last rather than not at all, so the first message after an outage works."""
        now = time.monotonic()
        return sorted(self.links, key=lambda link: (link.resting, link.not_before > now, link.label != prefer))

    def link(self, entries: Sequence[ProviderSettings], env: Mapping[str, str]) -> list[Link]:
        """Check the entries, with no effect."""
        links: list[Link] = []
        for number, entry in enumerate(entries, 1):
            provider = make_provider(entry, env, LAST_CONNECT if number == len(entries) else QUICK_CONNECT)
            taken = any(link.label == provider.label for link in links)
            links.append(Link(entry, provider, f"{provider.label}#{number}" if taken else provider.label))
        return links


def _deadline(link: Link, failed_at: float, request: ModelRequest) -> float:
    return failed_at + (LONGEST_WAIT if link.rate_limited and not request.optional else PATIENCE)


async def _wait_for(link: Link, draft: Draft) -> None:
    """Keep to the delay that the service asked for, and tell those who watch."""
    wait = max(0, link.not_before - time.monotonic())
    if wait > 1:
        reason = "for the rate limit to pass" if link.rate_limited else "as the service asked"
        draft.failed(link.label, f"Waiting {math.ceil(wait)} s {reason}.")
    await asyncio.sleep(wait)


def _may_pass(error: ProviderError | OverBudget, first: bool) -> bool:
    if isinstance(error, EmptyAnswer):
        return first
    return not isinstance(error, OverBudget | TooLong | NoVision | ReasoningOnly) and failures.sort(error) == "passing"
