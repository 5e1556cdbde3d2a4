"""The whole daemon inside the test's own process, for tests that start it hundreds of times."""

import json
from contextlib import asynccontextmanager

from symbiote.config.home import Home
from symbiote.config.load import load
from symbiote.core.inbound import Inbound
from symbiote.core.people import OWNER, Chat
from symbiote.daemon.app import Daemon


@asynccontextmanager
async def in_process(folder, model, own_tools=(), /, **settings):
    home = Home(folder)
    home.create()
    unused = {"type": "openai-compatible", "model": "unused", "baseUrl": "http://127.0.0.1:9"}
    home.settings.write_text(json.dumps({"webPort": 0, "providers": [unused], **settings}), encoding="utf-8")
    daemon = Daemon(load(home), model, own_tools)
    await daemon.start()
    try:
        yield daemon
    finally:
        await daemon.stop()


def message(text, session="main", sender=OWNER, **fields):
    return Inbound(**{"session_id": session, "text": text, "sender": sender, "chat": Chat("http", session), **fields})


async def outcome(daemon, inbound):
    return [item async for item in daemon.agent.ask(inbound)][-1]
