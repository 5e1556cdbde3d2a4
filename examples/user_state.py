"""Each user has a basket of their own, the same in all of their sessions."""

import asyncio

from symbiote import Agent, Host, TurnContext, UserState, tool


class Basket(UserState):
    items: list[str] = []


@tool(replay=True, effect="none", trusted=True)
def add_to_basket(item: str, basket: Basket) -> list[str]:
    """Put an item in the customer's basket, and return all that is in it."""
    basket.items.append(item)
    return basket.items


def instructions(ctx: TurnContext) -> str:
    return f"You serve {ctx.sender.name} in a grocery. Their basket holds {len(Basket.read(ctx.state).items)} items."


async def main() -> None:
    async with Host(Agent("shop", instructions, [add_to_basket])) as host:
        print(await host.run("Some milk, please.", user="customer-1", session="phone"))
        print(await host.run("Some milk, please.", user="customer-2"))
        print(await host.run("Add bread. What is in my basket?", user="customer-1", session="laptop"))


asyncio.run(main())
