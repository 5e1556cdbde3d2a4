"""Plain requests to a homeserver, and what its refusals mean. It needs no SDK, so `init` can use it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import quote

import aiohttp

from symbiote.channels.matrix.settings import PASSWORD_VARIABLE, MatrixSettings
from symbiote.core.channels import Undeliverable
from symbiote.core.errors import SymbioteError

Json = dict[str, Any]
CLIENT = "/_matrix/client/v3"
TIMEOUT = aiohttp.ClientTimeout(total=30)


class SignedOut(SymbioteError):
    def __init__(self, *, keeps_device: bool) -> None:
        super().__init__("The homeserver ended the agent's session.")
        self.keeps_device = keeps_device


class Unknown(Undeliverable):
    """The server has no such thing."""


class LoginRefused(SymbioteError):
    """Only other settings can help."""


def refusal(status: int, cause: object, *, soft_logout: bool = False) -> SymbioteError:
    if status == 401:
        return SignedOut(keeps_device=soft_logout)
    text = f"The homeserver answered {status}: {str(cause)[:200].removesuffix('.')}."
    if status == 404:
        return Unknown(text)
    return Undeliverable(text) if 400 <= status < 500 and status not in (408, 429) else SymbioteError(text)


def path(*parts: str) -> str:
    return "/".join([CLIENT, *(quote(each, safe="") for each in parts)])


class Api:
    def __init__(self, http: aiohttp.ClientSession, settings: MatrixSettings) -> None:
        self.http, self._settings = http, settings
        self.url = settings.homeserver.rstrip("/") or f"https://{settings.user.partition(':')[2]}"
        self.token = ""

    @contextmanager
    def reaching(self) -> Iterator[None]:
        try:
            yield
        except (aiohttp.ClientError, OSError) as error:
            cause = str(error).removesuffix(".") or "no answer in time"
            raise SymbioteError(f"Cannot reach {self.url}: {cause}. Check the network and homeserver.") from None

    async def call(self, method: str, route: str, body: Json | None = None) -> Any:
        with self.reaching():
            async with self.http.request(
                method, self.url + route, json=body, headers=self._headers, timeout=TIMEOUT
            ) as response:
                return await _answer(response)

    async def discover(self) -> None:
        """A domain that is no homeserver itself may name one."""
        with suppress(Undeliverable):
            if "versions" in await self.call("GET", "/_matrix/client/versions"):
                return
        with suppress(Undeliverable, KeyError, TypeError):
            named = str((await self.call("GET", "/.well-known/matrix/client"))["m.homeserver"]["base_url"])
            if named.startswith(("https://", self.url.partition("//")[0])):  # never from https down to http
                self.url = named.rstrip("/")
                return
        raise SymbioteError(f"There is no Matrix server at {self.url}. Set homeserver to the server's address.")

    async def log_in(self, password: str, device_name: str, device: str = "") -> str:
        """Returns the device's id."""
        user = self._settings.user
        body = {
            "type": "m.login.password",
            "identifier": {"type": "m.id.user", "user": user},
            "password": password,
            "initial_device_display_name": device_name,
        }
        try:
            answer = await self.call("POST", path("login"), body | ({"device_id": device} if device else {}))
        except (Undeliverable, SignedOut) as error:
            cure = f"Check user and {PASSWORD_VARIABLE}, or run `symbiote init --matrix`."
            raise LoginRefused(f"Matrix refused the password of {user}. {error} {cure}") from None
        if answer["user_id"] != user:
            raise LoginRefused(f"The account's id is {answer['user_id']}. Write user exactly so.")
        self.token = answer["access_token"]
        return str(answer["device_id"])

    async def upload(self, data: bytes, mime: str) -> str:
        url, headers = f"{self.url}/_matrix/media/v3/upload", self._headers | {"Content-Type": mime}
        with self.reaching():
            async with self.http.post(url, data=data, headers=headers) as response:
                return str((await _answer(response))["content_uri"])

    async def download(self, server: str, media: str, most: int) -> bytes:
        """It stops reading as soon as it has more than `most` bytes."""
        url, data = f"{self.url}/_matrix/client/v1/media/download/{server}/{media}", bytearray()
        async with self.http.get(url, headers=self._headers, raise_for_status=True) as response:
            while len(data) <= most and (chunk := await response.content.read(2**16)):
                data += chunk
        return bytes(data)

    @property
    def _headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}


async def _answer(response: aiohttp.ClientResponse) -> Any:
    try:
        answer = await response.json()
    except (aiohttp.ContentTypeError, ValueError):
        answer = {}
    if not response.ok:
        details = answer if isinstance(answer, dict) else {}
        raise refusal(
            response.status, details.get("error", response.reason), soft_logout=details.get("soft_logout", False)
        )
    return answer
