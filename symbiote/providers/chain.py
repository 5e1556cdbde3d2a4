"""The providers in their order."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from symbiote.config.settings import ProviderSettings
from symbiote.core.models import Draft, ModelReply, ModelRequest, ProviderError
from symbiote.providers.discover import NO_PROVIDER, discover
from symbiote.providers.table import make_provider

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ProviderStatus:
    name: str
    state: str
    detail: str = ""


class Chain:
    def __init__(self, entries: Sequence[ProviderSettings], env: Mapping[str, str]) -> None:
        self._env = env
        self._providers = [make_provider(entry, env) for entry in entries]
        self._last: dict[str, ProviderStatus] = {}

    async def find(self) -> bool:
        """With nothing configured, look for a key or a running Ollama. Says whether there is a provider."""
        if not self._providers:
            self._providers = [make_provider(entry, self._env) for entry in await discover(self._env)]
        return bool(self._providers)

    async def prepare(self) -> None:
        if self._providers:
            await self._providers[0].prepare()

    def status(self) -> list[ProviderStatus]:
        return [self._last.get(each.label, ProviderStatus(each.label, "untried")) for each in self._providers]

    async def complete(self, request: ModelRequest, draft: Draft) -> ModelReply:
        if not await self.find():
            raise ProviderError(NO_PROVIDER)
        failures = []
        for provider in self._providers:
            try:
                reply = await provider.complete(request, draft.add)
            except ProviderError as error:
                draft.reset()
                failures.append(f"{provider.label}: {error}")
                self._last[provider.label] = ProviderStatus(provider.label, "failing", str(error))
            else:
                self._last[provider.label] = ProviderStatus(provider.label, "ok")
                return reply
        raise ProviderError("No model answered. " + " ".join(failures))

    async def close(self) -> None:
        for provider in self._providers:
            await provider.close()
