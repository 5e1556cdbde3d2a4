"""Web Push, against a push service on loopback that opens each message as a browser would (RFC 8291 and 8292)."""

import base64
import json
import os
import re
import time

import jwt
from aiohttp import web
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from symbiote.api.push import GRACE_SECONDS
from symbiote.testing.loopback import LoopbackServer
from tests.running import TOKEN, eventually


def point(data):
    return ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), data)


class PushService(LoopbackServer):
    def __init__(self):
        self.key, self.auth, self.got = ec.generate_private_key(ec.SECP256R1()), os.urandom(16), []
        self.public = self.key.public_key().public_bytes(Encoding.X962, PublicFormat.UncompressedPoint)
        self.senders = set()

    def subscription(self, name):
        keys = {"p256dh": self.public, "auth": self.auth}
        encoded = {key: base64.urlsafe_b64encode(value).decode().rstrip("=") for key, value in keys.items()}
        return {"endpoint": f"{self.url}/{name}", **encoded}

    def _application(self):
        app = web.Application()
        app.router.add_post("/{name}", self._take)
        return app

    async def _take(self, request):
        token, sender = re.fullmatch(r"vapid t=(.+), k=(.+)", request.headers["Authorization"]).groups()
        claims = jwt.decode(
            token, point(base64.urlsafe_b64decode(sender + "=")), ["ES256"], audience="http://127.0.0.1"
        )
        assert claims["sub"].startswith("mailto:") and int(request.headers["TTL"]) > 0
        assert request.headers["Content-Encoding"] == "aes128gcm"
        body = await request.read()
        salt, theirs, sealed = body[:16], body[21:86], body[86:]
        shared = self.key.exchange(ec.ECDH(), point(theirs))
        secret = HKDF(SHA256(), 32, self.auth, b"WebPush: info\0" + self.public + theirs).derive(shared)
        key = HKDF(SHA256(), 16, salt, b"Content-Encoding: aes128gcm\0").derive(secret)
        nonce = HKDF(SHA256(), 12, salt, b"Content-Encoding: nonce\0").derive(secret)
        notice = json.loads(AESGCM(key).decrypt(nonce, sealed, None).removesuffix(b"\2"))
        self.senders.add(sender)
        self.got.append((request.match_info["name"], notice["text"]))
        return web.Response(status=410 if request.match_info["name"] == "gone" else 201)


def remind(client, text, **fields):
    """Set a reminder, let it ring, and give its notice."""
    task = client.post("tasks", json={"text": text, "inMinutes": 600, **fields}).json()
    client.post(f"tasks/{task['id']}/run")
    return eventually(lambda: next((it for it in client.get("notices").json()["notices"] if it["text"] == text), None))


def test_notices_reach_the_devices_that_are_signed_in(daemon):
    daemon.configure(tools={"allowPrivateHosts": ["127.0.0.1"]}).start()
    with PushService() as service:
        devices = {name: daemon.client(None) for name in ("phone", "left", "gone")}
        for device in devices.values():
            device.post("login", json={"token": TOKEN})
        devices |= {"revoked": daemon.guest("rex"), "ana": daemon.guest("ana")}
        for name, device in devices.items():
            assert device.put("push", json=service.subscription(name)).is_success
        assert daemon.http.put("push", json=service.subscription("bad") | {"p256dh": "AAAA"}).status_code == 400
        key = daemon.http.get("push").json()["key"]
        assert key not in daemon.output.read_text(encoding="utf-8")

        remind(devices["revoked"], "Not after revoking")
        daemon.http.delete(f"tokens/{daemon.http.get('tokens').json()['tokens'][0]['id']}")
        devices["left"].post("logout")
        daemon.http.post("notices/seen", json={"ids": [remind(daemon.http, "On a page")["id"]], "read": False})
        remind(devices["ana"], "Hers")
        remind(daemon.http, "Bread 🍞")
        eventually(lambda: len(service.got) >= 3)
        assert sorted(service.got) == [("ana", "Hers"), ("gone", "Bread 🍞"), ("phone", "Bread 🍞")]
        assert service.senders == {key}
        eventually(lambda: not daemon.files_with(f"{service.url}/gone"))
        assert not daemon.files_with(f"{service.url}/left") and not daemon.files_with(f"{service.url}/revoked")

        # Once its host is no longer listed, the service is a private address like any other.
        daemon.kill().configure(tools={}).start()
        assert daemon.http.get("push").json()["key"] == key
        assert [each["text"] for each in daemon.http.get("notices").json()["notices"]] == ["On a page", "Bread 🍞"]
        assert daemon.http.put("push", json=service.subscription("plain")).status_code == 400
        remind(daemon.http, "Guarded")
        eventually(lambda: daemon.files_with("it is a private address"))
        assert len(service.got) == 3

    daemon.say("/forget all Guarded")
    assert [each["text"] for each in daemon.http.get("notices").json()["notices"]] == ["On a page", "Bread 🍞"]


def test_a_notice_is_pushed_once_the_database_is_back(daemon, postgres):
    daemon.configure(tools={"allowPrivateHosts": ["127.0.0.1"]}, storage={"url": postgres.url()}).start()
    with PushService() as service:
        assert daemon.http.put("push", json=service.subscription("phone")).is_success
        remind(daemon.http, "Bread")
        postgres.stop()
        time.sleep(GRACE_SECONDS + 1)  # The push falls due meanwhile, which nothing shows.
        postgres.start()
        assert eventually(lambda: service.got) == [("phone", "Bread")]
    assert not daemon.files_with("Traceback")
    daemon.stop()
