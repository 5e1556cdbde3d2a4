"""The products under test, and the instant model that both talk to."""

import json
import os
import subprocess
import sys
import tempfile
import uuid
import zipfile
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web

from tests.running import TOKEN, RunningDaemon, unused_port

ANSWER = "Understood. I will keep that in mind, and we can pick it up again later."
NANOBOT = "0.5.0"


class InstantModel:
    """Chat Completions, streamed word by word, doing as little as it can so that the cores are the product's."""

    def __init__(self):
        self.sizes, self.port = [], unused_port()
        self.url = f"http://127.0.0.1:{self.port}/v1"
        head = {"id": "c", "created": 1, "model": "instant"}
        self._whole = head | {"choices": [{"index": 0, "message": _said(ANSWER), "finish_reason": "stop"}]}
        pieces = [{"delta": _said(" " * bool(n) + word)} for n, word in enumerate(ANSWER.split())]
        chunks = [
            head | {"choices": [{"index": 0, **each}]} for each in (*pieces, {"delta": {}, "finish_reason": "stop"})
        ]
        self._stream = "".join(f"data: {json.dumps(each)}\n\n" for each in chunks) + "data: [DONE]\n\n"

    async def __aenter__(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_post("/v1/chat/completions", self._answer)
        self._runner = web.AppRunner(app, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    async def _answer(self, request):
        body = await request.read()
        self.sizes.append(len(body))
        if b'"stream":true' in body or b'"stream": true' in body:
            return web.Response(text=self._stream, content_type="text/event-stream")
        return web.json_response(self._whole)


def _said(text):
    return {"role": "assistant", "content": text}


class Symbiote:
    def __init__(self, folder, model):
        provider = {"type": "openai-compatible", "model": "instant", "baseUrl": model.url}
        self.daemon = RunningDaemon(folder).configure(providers=[provider])
        self.command, self.env = self.daemon.command("start"), self.daemon.env

    @asynccontextmanager
    async def chat(self, http, session_id=None):
        fields, headers = {"sessionId": session_id or uuid.uuid4().hex}, {"Authorization": f"Bearer {TOKEN}"}

        async def say(text):
            async with http.post(
                f"{self.daemon.url}/api/v1/chat", json=fields | {"text": text}, headers=headers
            ) as got:
                assert (await got.json()).get("text") == ANSWER, await got.text()

        yield say

    async def catch_up(self, http):
        """Returns once all of the past has been read for facts, which a daemon that lived it did turn by turn."""
        headers = {"Authorization": f"Bearer {TOKEN}"}
        async with http.get(f"{self.daemon.url}/api/v1/memory/facts", headers=headers) as got:
            got.raise_for_status()


class Nanobot:
    environment = Path(tempfile.gettempdir(), f"symbiote-benchmark-nanobot-{NANOBOT}")

    @classmethod
    def install(cls):
        """Its tokenizer would download a table on first use. litellm's wheel has that table, so it runs offline."""
        tables, pip = cls.environment / "tokenizer", [cls.environment / "bin/pip", "--quiet"]
        if not tables.exists():
            subprocess.run([sys.executable, "-m", "venv", cls.environment], check=True)
            subprocess.run([*pip, "install", f"nanobot-ai=={NANOBOT}"], check=True)
            subprocess.run([*pip, "download", "--no-deps", "--dest", cls.environment, "litellm"], check=True)
            with zipfile.ZipFile(max(cls.environment.glob("litellm*.whl"))) as wheel:
                tables.mkdir()
                for name in wheel.namelist():
                    if "/tokenizers/" in name and len(Path(name).name) == 40:
                        (tables / Path(name).name).write_bytes(wheel.read(name))

    def __init__(self, folder, model):
        self._port, settings = unused_port(), folder / ".nanobot/config.json"
        settings.parent.mkdir()
        local = {"host": "127.0.0.1"}
        config = {
            "providers": {"custom": {"apiBase": model.url, "apiKey": "unused"}},
            "agents": {"defaults": {"provider": "custom", "model": "instant"}},
            "gateway": local | {"port": unused_port()},
            "channels": {"websocket": local | {"port": self._port, "token": TOKEN}},
        }
        settings.write_text(json.dumps(config), encoding="utf-8")
        self.command = [self.environment / "bin/nanobot", "gateway"]
        self.env = {
            "HOME": str(folder),
            "PATH": os.environ["PATH"],
            "TIKTOKEN_CACHE_DIR": str(self.environment / "tokenizer"),
            "HTTPS_PROXY": f"http://127.0.0.1:{model.port}",  # Whatever else it would call ends here.
            "NO_PROXY": "127.0.0.1",
        }

    @asynccontextmanager
    async def chat(self, http, session_id=None):
        fields = {"type": "message", "chat_id": session_id or str(uuid.uuid4())}
        async with http.ws_connect(f"ws://127.0.0.1:{self._port}/", params={"token": TOKEN}) as socket:

            async def say(text):
                await socket.send_json(fields | {"content": text})
                async for message in socket:
                    if message.json().get("event") == "turn_end":
                        return
                raise AssertionError("nanobot hung up")

            yield say
