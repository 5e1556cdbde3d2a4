"""The process that holds neonize. It ends when its standard input does, and so with the daemon."""

import asyncio
import os
import sys
import threading
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from symbiote.channels.whatsapp.wire import Link, Report, Request, Setup
from symbiote.core.channels import ChannelStatus

if TYPE_CHECKING:
    from symbiote.channels.whatsapp.bridge import Connect

LIBMAGIC = {"darwin": "brew install libmagic", "win32": "pip install python-magic-bin"}


def cure(error: Exception) -> str:
    if "libmagic" in str(error):
        return f"WhatsApp needs libmagic. Run: {LIBMAGIC.get(sys.platform, 'sudo apt install libmagic1')}"
    return f"WhatsApp's library cannot be loaded ({error}). In Symbiote's clone, run: pip install '.[whatsapp]'"


async def live(client: Any) -> None:
    await client.connect()
    await client.idle()


async def main(connect: "Connect") -> None:
    pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What the libraries print must not enter the pipe.
    os.umask(0o077)

    def report(line: Report) -> None:
        with suppress(OSError):
            pipe.write(line.encode())
            pipe.flush()

    setup = Setup.model_validate_json(sys.stdin.buffer.readline())
    os.chdir(setup.folder)
    try:
        from symbiote.channels.whatsapp.bridge import Bridge
    except (ImportError, OSError, RuntimeError) as error:
        report(Report(link=Link(status=ChannelStatus("down", cure(error)), end="failed")))
        return
    loop, spooling = asyncio.get_running_loop(), threading.Lock()
    bridge = Bridge(setup, report, spooling)

    def listen() -> None:
        try:
            for line in sys.stdin.buffer:
                asyncio.run_coroutine_threadsafe(bridge.serve(Request.model_validate_json(line)), loop)
        finally:
            spooling.acquire(timeout=2)
            os._exit(0)  # The Go library's threads never return.

    threading.Thread(target=listen, daemon=True).start()
    await bridge.run(connect)
    await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(live))
