import asyncio

from symbiote.bus.queue import Bus
from symbiote.core.inbound import Priority


async def test_the_most_urgent_goes_first_and_an_interrupt_ignores_the_cap():
    served, release = asyncio.Queue(), asyncio.Event()

    async def serve(session_id):
        served.put_nowait(session_id)
        await release.wait()

    bus = Bus(serve, limit=1)
    bus.wake("first", Priority.BACKGROUND)
    for priority in Priority.BACKGROUND, Priority.NORMAL, Priority.REACTION, Priority.OWNER:
        bus.wake(priority.name, priority)
    bus.interrupt("stop")
    assert [await served.get(), await served.get()] == ["first", "stop"] and served.empty()
    release.set()
    assert [await served.get() for _ in range(4)] == ["OWNER", "NORMAL", "REACTION", "BACKGROUND"]
    await bus.close()
