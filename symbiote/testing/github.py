"""The stand-in for GitHub's device login and its Copilot token exchange."""

import secrets
import time

from aiohttp import web

from symbiote.testing.script import Refused


class GitHub:
    def __init__(self) -> None:
        self.login_errors = ["authorization_pending"]
        """What the polls of a login are told before it is granted."""
        self.ticket_seconds = 1800
        self.tickets: list[str] = []
        """The Copilot tokens that are accepted."""

    async def device_code(self, request: web.Request) -> web.Response:
        if not (await request.post()).get("client_id"):
            return web.json_response({"error": "invalid_client"})
        address = f"{request.url.origin()}/login/device"
        return web.json_response(
            {"device_code": "device", "user_code": "WXYZ-1234", "verification_uri": address, "interval": 0}
        )

    async def access_token(self, request: web.Request, token: str) -> web.Response:
        if (await request.post()).get("device_code") != "device":
            return web.json_response({"error": "incorrect_device_code"})
        if self.login_errors:
            return web.json_response({"error": self.login_errors.pop(0), "interval": 0})
        return web.json_response({"access_token": token, "token_type": "bearer"})

    def exchange(self, request: web.Request, token: str | None) -> web.Response:
        if token and request.headers.get("Authorization") != f"token {token}":
            return web.json_response({"message": "Bad credentials"}, status=401)
        self.tickets.append(ticket := f"tid={secrets.token_hex(8)};proxy-ep=proxy.invalid")
        endpoints = {"api": f"{request.url.origin()}/copilot"}
        expires_at = int(time.time()) + self.ticket_seconds
        return web.json_response({"token": ticket, "expires_at": expires_at, "endpoints": endpoints})

    def admit(self, request: web.Request, body: bytes) -> None:
        """Raise Refused unless a chat request has the headers that Copilot asks for."""
        headers = request.headers
        if headers.get("Authorization", "").removeprefix("Bearer ") not in self.tickets:
            raise Refused(401, "The token has expired.")
        vision = ["Copilot-Vision-Request"] if b'"image_url"' in body else []
        for name in ["Editor-Version", "Copilot-Integration-Id", *vision]:
            if name not in headers:
                raise Refused(400, f"The header {name} is missing.")
