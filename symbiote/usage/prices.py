"""What a model's tokens cost."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass

from symbiote.core.models import Tariff, Usage
from symbiote.usage.wording import HIGH_PRICE

LISTED_AS = {"gemini": "google", "xai": "x-ai", "copilot": "github-copilot", "openai-compatible": None}
"""Where the price list's name for a service is not ours. With None, the model's name decides."""


@dataclass(frozen=True)
class Rate:
    cost: Callable[[Usage], float]
    known: bool = True
    free: bool = False

    def most(self, input_tokens: int, output_tokens: int) -> float:
        """Writing a prompt to the cache may cost more than sending it plain."""
        return max(self.cost(Usage(input_tokens, output_tokens, 0, written)) for written in (0, input_tokens))


async def find_rate(tariff: Tariff) -> Rate:
    if tariff.price is not None:
        return Rate(_flat(*tariff.price), free=not any(tariff.price))
    if tariff.local or (tariff.type == "openrouter" and tariff.model.endswith(":free")):
        return Rate(_flat(0, 0), free=True)
    return await asyncio.to_thread(_listed, tariff)


def _flat(per_input: float, per_output: float) -> Callable[[Usage], float]:
    return lambda usage: (usage.input_tokens * per_input + usage.output_tokens * per_output) / 1e6


def _listed(tariff: Tariff) -> Rate:
    import genai_prices

    service = LISTED_AS.get(tariff.type, tariff.type)

    def cost(usage: Usage) -> float:
        # The library refuses parts that are larger than their whole, which a service may report.
        read = min(usage.cached_tokens, usage.input_tokens)
        tokens = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=read,
            cache_write_tokens=min(usage.cache_write_tokens, usage.input_tokens - read),
        )
        return float(genai_prices.calc_price(tokens, tariff.model, provider_id=service).total_price)

    try:
        cost(Usage(3, 1, 1, 1))
    except (LookupError, ValueError):
        return Rate(_flat(*HIGH_PRICE), known=False)
    return Rate(cost)
