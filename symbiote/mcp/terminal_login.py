"""A login in a terminal, which ends when the browser comes back or its last address is pasted."""

import asyncio
import os
import secrets
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from aiohttp import web

from symbiote.core.errors import Invalid
from symbiote.mcp.oauth import Login

REGISTERED_REDIRECT = "http://127.0.0.1:8976/callback"
WAIT_SECONDS = 600


async def log_in(login: Login, show_page: Callable[[str], None], say: Callable[[str], None]) -> None:
    fixed = login.settings.redirect_uri or (REGISTERED_REDIRECT if login.settings.client_id else "")
    address = urlsplit(fixed or "http://127.0.0.1")
    if address.scheme != "http" or address.hostname not in ("127.0.0.1", "localhost"):
        raise Invalid("oauth.redirectUri should start with http://127.0.0.1: or http://localhost:.")
    try:
        listener = socket.create_server(("127.0.0.1", address.port or 0))
    except (OSError, ValueError) as error:
        raise Invalid(f"Cannot listen on {address.netloc} for the login: {error}.") from None
    with listener:
        session, answers = secrets.token_urlsafe(32), asyncio.Queue[str]()
        redirect = fixed or f"http://127.0.0.1:{listener.getsockname()[1]}/{{issuer_hash}}/callback"
        page = await login.start(redirect, session)

        async def arrive(request: web.BaseRequest) -> web.Response:
            if request.query.get("state") != page.state:
                return web.Response(status=404)
            answers.put_nowait(str(request.url))
            return web.Response(text="You can close this tab and return to the terminal.")

        runner = web.ServerRunner(web.Server(arrive, access_log=None), shutdown_timeout=1)
        await runner.setup()
        try:
            await web.SockSite(runner, listener).start()
            show_page(page.url)
            threading.Thread(target=_read_pasted, args=[asyncio.get_running_loop(), answers], daemon=True).start()
            async with asyncio.timeout(WAIT_SECONDS):
                while page.state not in (answer := await answers.get()):
                    say("That is not this login's last address. Paste all of it, from http:// on.")
        except TimeoutError:
            raise Invalid(f"No login came within {WAIT_SECONDS // 60} minutes.") from None
        finally:
            await runner.cleanup()
    await login.finish(answer, session)


def _read_pasted(loop: asyncio.AbstractEventLoop, answers: asyncio.Queue[str]) -> None:
    """Unbuffered, since a thread that holds the lock of sys.stdin aborts the interpreter's exit."""
    with suppress(OSError, RuntimeError), open(os.dup(sys.stdin.fileno()), "rb", buffering=0) as typed:
        for line in typed:
            if line.strip():
                loop.call_soon_threadsafe(answers.put_nowait, line.decode(errors="replace").strip())
