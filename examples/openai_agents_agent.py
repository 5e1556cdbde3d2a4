"""An OpenAI Agents SDK agent, unchanged, on Symbiote's journal. Needs: pip install openai-agents"""

import asyncio

from agents import Agent, RunContextWrapper, function_tool

from symbiote import Host, from_openai_agents


@function_tool
def in_stock(ctx: RunContextWrapper[dict[str, int]], item: str) -> int:
    """How many of an item the shop has."""
    return ctx.context.get(item, 0)


clerk = Agent(name="Shop clerk", instructions="Answer questions about the stock.", tools=[in_stock])


async def main() -> None:
    async with Host(from_openai_agents(clerk, context={"kettle": 3})) as host:
        print(await host.run("Is there a kettle in stock?"))


asyncio.run(main())
