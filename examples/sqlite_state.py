"""State that lives in your own database, where other programs can read and change it."""

import asyncio
import sqlite3

from symbiote import Agent, Host, Middleware, SessionState, SliceKey, tool


class Todos(SessionState):
    items: list[str] = []


@tool(replay=True, effect="none", trusted=True)
def add_todo(item: str, todos: Todos) -> list[str]:
    """Add an item to the list, and return the list."""
    todos.items.append(item)
    return todos.items


class InSqlite(Middleware):
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database
        database.execute("CREATE TABLE IF NOT EXISTS state (key TEXT PRIMARY KEY, value TEXT)")

    async def load(self, key: SliceKey) -> str:
        row = self.database.execute("SELECT value FROM state WHERE key = ?", [str(key)]).fetchone()
        return row[0] if row else "{}"

    async def save(self, key: SliceKey, value: str) -> None:
        with self.database:
            self.database.execute("REPLACE INTO state VALUES (?, ?)", [str(key), value])


async def main() -> None:
    database = sqlite3.connect("todos.db")
    async with Host(Agent("todo", "Keep the user's to-do list.", [add_todo]).use(InSqlite(database))) as host:
        print(await host.run("Put milk on my list."))
    print(database.execute("SELECT * FROM state").fetchall())


asyncio.run(main())
