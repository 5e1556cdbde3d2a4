"""A real Synapse on loopback, which contacts nothing, and real nio clients as the people on it."""

import asyncio
import atexit
import io
import itertools
import json
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from functools import cache
from pathlib import Path

import aiohttp
import httpx
import nio
import pytest
from aiohttp import web
from nio.crypto.attachments import decrypt_attachment
from nio.store import SqliteMemoryStore
from yarl import URL

from symbiote.testing.daemon import eventually, unused_port

PASSWORD = "correct-horse-battery"
ENCRYPTION = nio.EnableEncryptionBuilder().as_dict()
FAST = {"per_second": 10_000, "burst_count": 10_000}
# It ends with its standard input, so it cannot outlive a test run that was killed.
LAUNCH = """
import os, threading
threading.Thread(target=lambda: (os.read(0, 1), os._exit(0)), daemon=True).start()
from synapse.app.homeserver import main
main()
"""
_numbers = itertools.count()


@cache
def synapse():
    """Its address. One serves all the tests of a process."""
    if sys.platform != "linux":
        pytest.skip("Synapse is installed only on Linux")
    folder, port = tempfile.TemporaryDirectory(prefix="synapse-"), unused_port()
    root, url = Path(folder.name), f"http://127.0.0.1:{port}"
    listener = {"port": port, "bind_addresses": ["127.0.0.1"], "type": "http", "resources": [{"names": ["client"]}]}
    settings = {
        "server_name": "localhost",
        "listeners": [listener],
        "database": {"name": "sqlite3", "args": {"database": ":memory:"}},
        "media_store_path": str(root / "media"),
        "signing_key": "ed25519 a_test " + "A" * 43,
        "macaroon_secret_key": "only for tests",
        "report_stats": False,
        "trusted_key_servers": [],
        "federation_domain_whitelist": [],
        "send_federation": False,
        "enable_registration": True,
        "enable_registration_without_verification": True,
        "bcrypt_rounds": 4,
        "log_config": str(root / "log.json"),
        **dict.fromkeys(["rc_message", "rc_registration", "rc_room_creation", "rc_joins_per_room"], FAST),
        "rc_login": dict.fromkeys(["address", "account", "failed_attempts"], FAST),
        "rc_joins": {"local": FAST},
        "rc_invites": dict.fromkeys(["per_room", "per_user", "per_issuer"], FAST),
    }
    (root / "log.json").write_text(json.dumps({"version": 1, "root": {"level": "ERROR"}}))
    (root / "settings.json").write_text(json.dumps(settings))
    command = [sys.executable, "-c", LAUNCH, "-c", "settings.json"]
    process = subprocess.Popen(command, cwd=root, stdin=subprocess.PIPE, env={})
    atexit.register(lambda: (process.communicate(), folder.cleanup()))

    def is_up():
        assert process.poll() is None, "Synapse did not start"
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/health", trust_env=False, verify=False).is_success

    eventually(is_up, 120)
    return url


@cache
def _loop():
    """All nio clients share one thread, since their stores bind the same model classes."""
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return loop


def run(coroutine):
    answer = asyncio.run_coroutine_threadsafe(coroutine, _loop()).result(40)
    assert not isinstance(answer, nio.ErrorResponse), answer
    return answer


def register(name, **more):
    body = {"username": f"{name}{next(_numbers)}", "password": PASSWORD, "auth": {"type": "m.login.dummy"}, **more}
    response = httpx.post(f"{synapse()}/_matrix/client/v3/register", json=body, trust_env=False, verify=False)
    return response.raise_for_status().json()


class Gate:
    """Stands between the agent and Synapse, to fail its sends or lose their answers."""

    def __init__(self):
        self.down, self.lose_answers, self.requests = False, 0, []
        self.syncing = asyncio.Event()
        self.syncing.set()
        self._target, port = synapse(), unused_port()
        self.url = f"http://127.0.0.1:{port}"
        run(self._start(port))

    async def _start(self, port):
        self._http = aiohttp.ClientSession()
        app = web.Application(client_max_size=2**26)
        app.router.add_route("*", "/{path:.*}", self._pass)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", port).start()

    async def _pass(self, request):
        body, sending = await request.read(), "/send/" in request.path
        self.requests.append((request.method, request.path, body[:200]))
        if sending and self.down:
            return web.Response(status=502)
        headers = {name: request.headers[name] for name in ("Authorization", "Content-Type") if name in request.headers}
        url = URL(self._target + request.raw_path, encoded=True)
        async with self._http.request(request.method, url, data=body or None, headers=headers) as answer:
            if sending and self.lose_answers:
                self.lose_answers -= 1
                return web.Response(status=504)
            if request.path.endswith("/sync"):
                await self.syncing.wait()
            return web.Response(status=answer.status, body=await answer.read(), content_type=answer.content_type)

    def close(self):
        run(self._runner.cleanup())
        run(self._http.close())


class Person:
    """Accepts every invitation, and keeps what the agent writes."""

    def __init__(self, name, agent):
        account = register(name)
        self.id, self.agent, self.heard = account["user_id"], agent, []
        run(self._start(account))

    async def _start(self, account):
        self.client = nio.AsyncClient(synapse(), self.id, config=nio.AsyncClientConfig(store=SqliteMemoryStore))
        self.client.restore_login(self.id, account["device_id"], account["access_token"])
        self.client.add_event_callback(self._hear, nio.Event)
        self.client.add_event_callback(self._join, nio.InviteMemberEvent)
        await self.client.keys_upload()
        quiet = {"not_types": ["*"]}
        only = {"presence": quiet, "account_data": quiet, "room": {"ephemeral": quiet, "timeline": {"limit": 100}}}
        self._syncing = asyncio.create_task(self.client.sync_forever(30_000, only))

    async def _hear(self, room, event):
        if event.sender == self.agent and "state_key" not in event.source:
            self.heard.append((room.room_id, event))

    async def _join(self, room, event):
        if event.state_key == self.id:
            await self.client.join(room.room_id)

    def close(self):
        _loop().call_soon_threadsafe(self._syncing.cancel)
        run(self.client.close())

    def create(self, *invited, encrypted=True):
        room = run(self.client.room_create(invite=invited, initial_state=[ENCRYPTION] if encrypted else [])).room_id
        eventually(lambda: self.members(room) >= {self.id, *invited})
        return room

    def members(self, room, joined=False):
        found = self.client.rooms.get(room)
        return {user for user, each in list(found.users.items()) if not (joined and each.invited)} if found else set()

    def meet_agent(self, room):
        eventually(lambda: {self.id, self.agent} <= self.members(room, joined=True))
        return room

    def room_from_agent(self):
        def find():
            return next((key for key in list(self.client.rooms) if self._creator(key) == self.agent), None)

        return self.meet_agent(eventually(find))

    @cache  # noqa: B019
    def _creator(self, room):
        state = run(self.client.room_get_state(room)).events
        return next(each["sender"] for each in state if each["type"] == "m.room.create")

    def send(self, room, content, kind="m.room.message", tx_id=None):
        content = {"msgtype": "m.text", "body": content} if isinstance(content, str) else content
        return run(self._send(room, kind, content, tx_id)).event_id

    async def _send(self, room, kind, content, tx_id):
        if self.client.should_query_keys:
            await self.client.keys_query()
        return await self.client.room_send(room, kind, content, tx_id, ignore_unverified_devices=True)

    def upload(self, name, mime, data, size=None):
        """The content of a message with this file, encrypted."""
        answer, keys = run(self.client.upload(io.BytesIO(data), encrypt=True, filesize=len(data)))
        kind = {"image": "m.image", "audio": "m.audio"}.get(mime.partition("/")[0], "m.file")
        info = {"mimetype": mime, "size": size or len(data)}
        content = {"msgtype": kind, "body": name, "filename": name, "info": info}
        voice = {"org.matrix.msc3245.voice": {}} if mime == "audio/ogg" else {}
        return content | voice | {"file": keys | {"url": answer.content_uri}}

    def download(self, content):
        file = content["file"]
        sealed = run(self.client.download(file["url"])).body
        return decrypt_attachment(sealed, file["key"]["k"], file["hashes"]["sha256"], file["iv"])

    def events(self, room=None):
        return [event for where, event in list(self.heard) if room in (None, where)]

    def contents(self, room=None):
        return [event.source["content"] for event in self.events(room)]

    def texts(self, room=None):
        return [each["body"] for each in self.contents(room) if each.get("msgtype") == "m.text"]
