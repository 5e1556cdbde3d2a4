"""An agent inside your own program. Kill it in mid-turn and run it again: the turn resumes."""

import asyncio

from symbiote import Agent, Delta, Host, ToolStarted


def count_words(text: str) -> int:
    """Count the words in a text."""
    return len(text.split())


async def main() -> None:
    async with Host(Agent("counter", "Answer in one sentence.", [count_words], trust=True)) as host:
        async for event in await host.start("How many words are in 'the tide turns at noon'?"):
            if isinstance(event, ToolStarted):
                print(f"[{event.tool} {event.arguments}]")
            elif isinstance(event, Delta):
                print(event.text, end="", flush=True)
        print()


asyncio.run(main())
