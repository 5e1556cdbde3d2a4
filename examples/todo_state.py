"""A to-do list that belongs to the session, and outlasts the program."""

import asyncio

from symbiote import Agent, Host, SessionState, tool


class Todos(SessionState):
    items: list[str] = []


# Its only effect is on its state, which a crash undoes whole, so it is safe to replay.
@tool(replay=True, effect="none", trusted=True)
def add_todo(item: str, todos: Todos) -> list[str]:
    """Add an item to the list, and return the list."""
    todos.items.append(item)
    return todos.items


async def main() -> None:
    async with Host(Agent("todo", "Keep the user's to-do list.", [add_todo])) as host:
        print(await host.run("Put milk on my list."))
        print(await host.run("And bread. What is on it now?"))


asyncio.run(main())
