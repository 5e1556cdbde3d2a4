"""An agent served from your own web app. The Host stands where a daemon on another machine would."""

import asyncio
import secrets

from aiohttp import web

from symbiote import Agent, Host, SessionState, Worker, tool


class Order(SessionState):
    dishes: list[str] = []


@tool(replay=True, effect="none", trusted=True)
def add_dish(dish: str, order: Order) -> list[str]:
    """Add a dish to the order, and return the order."""
    order.dishes.append(dish)
    return order.dishes


async def main() -> None:
    secret = secrets.token_hex(16)
    worker = Worker(Agent("waiter", "Take the guest's order.", [add_dish]), secret)  # It is an ASGI app too.
    app = web.Application()
    app.router.add_post("/waiter", worker.handle)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    url = f"http://127.0.0.1:{runner.addresses[0][1]}/waiter"
    try:
        async with Host(settings={"agents": {"waiter": {"url": url, "secret": secret}}}) as host:
            print(await host.run("The soup, please.", agent="waiter"))
    finally:
        await runner.cleanup()


asyncio.run(main())
