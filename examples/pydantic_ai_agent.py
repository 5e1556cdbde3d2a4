"""A Pydantic AI agent, unchanged, on Symbiote's journal. Needs: pip install pydantic-ai-slim"""

import asyncio

from pydantic_ai import Agent, ModelRetry, RunContext

from symbiote import Host, from_pydantic_ai

clerk = Agent(name="clerk", deps_type=dict[str, int], instructions="Answer questions about the stock.")


@clerk.tool
def in_stock(ctx: RunContext[dict[str, int]], item: str) -> int:
    """How many of an item the shop has."""
    if item not in ctx.deps:
        raise ModelRetry(f"The shop sells only: {', '.join(ctx.deps)}.")
    return ctx.deps[item]


async def main() -> None:
    async with Host(from_pydantic_ai(clerk, deps={"kettle": 3})) as host:
        print(await host.run("Is there a kettle in stock?"))


asyncio.run(main())
