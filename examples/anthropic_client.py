"""Your own Anthropic client in place of the provider chain. Needs ANTHROPIC_API_KEY."""

import asyncio

from anthropic import AsyncAnthropic

from symbiote import Agent, Host, from_anthropic


async def main() -> None:
    async with (
        AsyncAnthropic(default_headers={"X-Team": "support"}) as client,
        Host(Agent("helper", "Answer in one sentence."), model=from_anthropic(client)) as host,
    ):
        print(await host.run("Why is the sea salty?"))


asyncio.run(main())
