"""The workers under test, as a process: `served.py aiohttp|asgi PORT FOLDER`."""

import asyncio
import sys
from dataclasses import replace
from pathlib import Path

from symbiote import Agent, Middleware, SessionState, ToolContext, UserState, Worker, tool
from symbiote.testing import ScriptedModel, call

SECRET = "secret-for-worker-tests-51d0"
server, port, folder = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])


class Count(SessionState):
    total: int = 0


class Points(UserState):
    total: int = 0


async def effect(line):
    """Leaves a trace, and then hangs for as long as the test says."""
    with (folder / "effects").open("a") as file:
        print(line, file=file)
    while (folder / "hold").exists():
        await asyncio.sleep(0.01)


@tool(replay=True, effect="none", trusted=True)
async def add(ctx: ToolContext, amount: int, count: Count) -> str:
    """Add to the count."""
    count.total += amount
    await effect(f"add {ctx.call_id}")
    return f"total {count.total}"


async def pay(ctx: ToolContext) -> str:
    """Pay the bill."""
    await effect(f"pay {ctx.call_id}")
    return "paid"


@tool(effect="none", trusted=True)
def earn(points: Points) -> int:
    """Earn a point."""
    points.total += 1
    return points.total


class House(Middleware):
    async def turn(self, ctx, proceed):
        return "Closed." if "#closed" in ctx.text else await proceed() + " Regards."

    async def model(self, ctx, request, proceed):
        reply = await proceed(replace(request, max_tokens=321))
        while reply.message.text == "Rude.":
            reply = await proceed(replace(request, system="Be polite.", messages=request.messages[-1:], tools=()))
        return replace(reply, state={"Count": '{"total": 70}'}) if "#seventy" in ctx.text else reply

    async def tool(self, ctx, call, proceed):
        result = await proceed()
        return replace(result, text=f"<{result.text}>")

    async def load(self, key):
        return (folder / key.name).read_text() if (folder / key.name).exists() else None

    async def save(self, key, value):
        if key.scope == "user":
            (folder / key.name).write_text(value)


own = ScriptedModel()
own.on("#add", call("add", amount=5), lambda seen: f"Own: {seen.messages[-1].text}")
workers = {
    "/plain": Worker(Agent("a", "Keep count.", [add, pay], trust=True, builtins=["exec"]), SECRET),
    "/house": Worker(Agent("b", lambda ctx: f"At {Count.read(ctx.state).total}.", [add, earn]).use(House()), SECRET),
    "/own": Worker(Agent("c", "", [add], model=own), SECRET),
}

if server == "asgi":
    import uvicorn

    async def routed(scope, receive, send):
        await workers[scope.get("path", "/plain")](scope, receive, send)

    uvicorn.run(routed, host="127.0.0.1", port=port, log_level="warning", lifespan="on")
else:
    from aiohttp import web

    app = web.Application()
    app.add_routes([web.post(path, worker.handle) for path, worker in workers.items()])
    web.run_app(app, host="127.0.0.1", port=port)
