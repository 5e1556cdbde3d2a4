"""Who gets in: the Host, Origin, token and rate checks that every request passes."""

import asyncio
import hmac
import ipaddress
import math
import re
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

from aiohttp import web

from symbiote.api import origins
from symbiote.api.wire import ONLY_AGENT
from symbiote.config.load import Config
from symbiote.core.errors import Busy, Forbidden, StorageError, SymbioteError
from symbiote.core.inbound import new_id
from symbiote.core.people import OWNER, Person
from symbiote.core.signing import BadSignature
from symbiote.security.peers import HEADERS, Peers
from symbiote.security.people import People, token_id
from symbiote.security.rates import RateLimit
from symbiote.storage.interface import Storage

EVERY_ADDRESS = ("0.0.0.0", "::")
GUESSES_A_MINUTE = 20
REQUESTS_A_MINUTE = {"owner": 600_000, "guest": 1200}
GUEST_STREAMS = 16
OPEN_AT_ONCE = {"owner": 2000, "guest": 100}
COOKIE = re.compile(r"(.*?)(?:~([0-9a-f]{16}))?", re.DOTALL)
"""A token, and the id that tells this browser from others with the same token."""
PEER = web.RequestKey("peer", str)
"""The name of the agent that signed the request, if one did."""


class Unauthorized(SymbioteError):
    """No valid token."""


class TooOften(Busy):
    def __init__(self, what: str, limit: RateLimit) -> None:
        self.retry_after = math.ceil(60 / limit.per_minute)
        super().__init__(f"Too many {what}: the limit is {limit.per_minute:,} a minute. Wait {self.retry_after} s.")


@dataclass(frozen=True, eq=False)
class _Visit:
    """A request that is being served."""

    request: web.Request
    token_id: str
    device: str
    person: Person
    is_stream: bool
    end: asyncio.Timeout


class Guard:
    def __init__(self, config: Config, people: People, storage: Storage) -> None:
        self._people = people
        self._peers = Peers(config.settings.ipc, storage)
        self._guesses = RateLimit(GUESSES_A_MINUTE)
        self._requests = {role: RateLimit(most) for role, most in REQUESTS_A_MINUTE.items()}
        self._visits: set[_Visit] = set()
        self.on_leave: list[Callable[[str], None]] = []
        """Each is given the id of a device that has signed out, or of a token that was revoked."""
        self._uploads = RateLimit(config.settings.guests.messages_per_minute)
        self._token = config.token.encode()
        self._listens_on = config.settings.web_host.lower()
        self.follow(config)

    def follow(self, config: Config) -> None:
        settings, token = config.settings, config.token.encode()
        self._peers.settings = settings.ipc
        self._uploads.per_minute = settings.guests.messages_per_minute
        self._public = urlsplit(settings.public_url or "")
        self._hosts = {"localhost", self._listens_on, self._public.hostname} - {None, *EVERY_ADDRESS}
        if token != self._token:  # The request that replaced it still gets its answer.
            self._end_visits(token_id(self._token.decode()), only_streams=True)
            self._token = token

    def check_place(self, request: web.Request) -> None:
        """Host stops DNS rebinding; Origin stops other sites' pages."""
        origin = None if origins.listed(request) else request.headers.get("Origin")
        for header, value, url in ("Host", request.host, f"//{request.host}"), ("Origin", origin, origin):
            if url is not None and not self._is_ours(url):
                cure = "To reach it by that name, set publicUrl (or webHost) in symbiote.json."
                if header == "Origin":
                    cure += " To let that site's pages call it, list it in webOrigins."
                raise Forbidden(f"The {header} {value!r} is not this daemon's. {cure}")

    @asynccontextmanager
    async def visit(self, request: web.Request, is_stream: bool) -> AsyncIterator[Person]:
        """Identify the caller and hold them to their limits. The block is cut short when their token ends."""
        token, device = self._credentials(request)
        signed = any(name in request.headers for name in HEADERS)
        person = await self._peer(request) if signed else self._person(request, token)
        row = None if signed else self._people.issued(token)
        if not (signed or row or person is OWNER):  # It ran out this instant, and must not pass without its limits.
            raise Unauthorized("That token has expired.")
        left = row.expires - time.time() if row and row.expires else None
        if left is None and origins.listed(request):
            raise Forbidden("A page listed in webOrigins needs a short-lived guest token: one made with expiresIn.")
        if row and row.agent:
            request[ONLY_AGENT] = row.agent
        if not (limit := self._requests[person.role]).take(person.id):
            raise TooOften("requests", limit)
        if is_stream and not person.is_owner and self._streams(person) >= GUEST_STREAMS:
            raise Busy(f"A guest may have {GUEST_STREAMS} event streams open. Close one first.")
        most = OPEN_AT_ONCE[person.role]
        if len(self._visits) >= most and sum(each.person == person for each in self._visits) >= most:
            raise Busy(f"The limit is {most:,} requests and streams open at once. Let one end first.")
        visit = _Visit(request, token_id(token), device, person, is_stream, asyncio.timeout(left))
        self._visits.add(visit)
        try:
            async with visit.end:
                yield person
        except TimeoutError:
            if not visit.end.expired():
                raise
            if request.writer.output_size and request.transport:  # The answer has begun, so no status can follow.
                request.transport.abort()
            raise Unauthorized("That token was revoked, or has expired.") from None
        finally:
            self._visits.discard(visit)

    def pace_upload(self, person: Person) -> None:
        """Files are stored before their message is accepted and counted, so storing has an allowance of its own."""
        if not person.is_owner and not self._uploads.take(person.id):
            raise TooOften("messages with files", self._uploads)

    async def revoke(self, public_id: str) -> None:
        try:
            await self._people.revoke(public_id)
        except StorageError:
            self._end_visits(public_id)
            raise
        self._end_visits(public_id)

    def sign_in(self, request: web.Request, response: web.StreamResponse, token: str) -> None:
        if origins.listed(request):
            raise Forbidden("A page listed in webOrigins gets no cookie. It sends a short-lived guest token.")
        self._person(request, token)
        before, device = self._cookie(request)
        if token_id(before) != token_id(token):
            self._leave(request)
            device = ""
        secure = self._public.scheme == "https" and request.url.host == self._public.hostname
        month = 30 * 86400
        value = f"{token}~{device or new_id()}"
        response.set_cookie(
            self.cookie_name(request), value, max_age=month, httponly=True, samesite="Strict", secure=secure
        )

    def sign_out(self, request: web.Request, response: web.StreamResponse) -> None:
        """What this browser has open ends, in all its tabs. Other devices stay signed in."""
        if self._cookie(request)[0]:
            self._check_same_page(request)
        self._leave(request)
        response.del_cookie(self.cookie_name(request))

    def sign_in_of(self, request: web.Request) -> tuple[str, str]:
        """The ids of the caller's token and device."""
        token, device = self._credentials(request)
        return token_id(token), device

    def displaced_by(self, request: web.Request, token: str) -> Person | None:
        """Who would lose this browser's sign-in to the token, if that is somebody else's."""
        new, before = self._person(request, token), self._cookie(request)[0]
        current = self.holder(before) if before else None
        return current if current and current.audience != new.audience else None

    def holder(self, token: str) -> Person | None:
        if hmac.compare_digest(token.encode("utf-8", "replace"), self._token):
            return OWNER
        row = self._people.issued(token)
        return row.person if row else None

    def cookie_name(self, request: web.Request) -> str:
        """Cookies ignore ports, and two daemons may share a host."""
        return f"symbiote-{request.url.port}"

    def _cookie(self, request: web.Request) -> tuple[str, str]:
        parts = COOKIE.fullmatch(request.cookies.get(self.cookie_name(request), ""))
        assert parts
        return parts[1], parts[2] or ""

    def _leave(self, request: web.Request) -> None:
        token, device = self._cookie(request)
        if token and self.holder(token):
            self._end_visits(_device(token, device))

    def _credentials(self, request: web.Request) -> tuple[str, str]:
        """The token, and the device's id. All programs that send one token count as one device."""
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return token.strip(), f"{token_id(token.strip())} bearer"
        if origins.listed(request):
            return "", ""
        token, device = self._cookie(request)
        if token:
            self._check_same_page(request)
        return token, _device(token, device)

    def _person(self, request: web.Request, token: str) -> Person:
        """A valid token always gets in: on loopback or behind a proxy, everyone has the guesser's address."""
        if not token:
            raise Unauthorized("Send the header Authorization: Bearer TOKEN. The owner's is SYMBIOTE_TOKEN in .env.")
        if person := self.holder(token):
            return person
        if not self._guesses.take(request.remote or ""):
            raise TooOften("sign-ins with a token that is not valid", self._guesses)
        raise Unauthorized("That token is not valid.")

    async def _peer(self, request: web.Request) -> Person:
        """A signature covers neither method, path nor content type, so it may stand for only one of each."""
        if (request.method, request.path) != ("POST", "/api/v1/chat") or request.content_type.startswith("multipart/"):
            raise Unauthorized("A signature opens only POST /api/v1/chat, with a JSON body.")
        name, timestamp, signature = (request.headers.get(each, "") for each in HEADERS)
        try:
            person = await self._peers.admit(name, timestamp, signature, await request.read())
        except BadSignature as error:
            raise Unauthorized(str(error)) from None
        request[PEER] = name
        return person

    def _streams(self, person: Person) -> int:
        return sum(each.is_stream and each.person == person and bool(each.request.transport) for each in self._visits)

    def _end_visits(self, device_or_token: str, only_streams: bool = False) -> None:
        for visit in self._visits:
            is_theirs = device_or_token in (visit.token_id, visit.device)
            if is_theirs and (visit.is_stream or not only_streams) and not visit.end.expired():
                visit.end.reschedule(0)
        for tell in self.on_leave:
            tell(device_or_token)

    def _check_same_page(self, request: web.Request) -> None:
        """A browser adds the cookie for a page on any port of this host, so only our own origin may use it."""
        origin = request.headers.get("Origin")
        foreign = origin is not None and urlsplit(origin).netloc not in (request.host, self._public.netloc)
        if foreign or request.headers.get("Sec-Fetch-Site", "none") not in ("same-origin", "none"):
            raise Forbidden("A page from another Origin cannot use the sign-in cookie. See publicUrl.")

    def _is_ours(self, url: str) -> bool:
        try:
            parts = urlsplit(url)
            host = parts.hostname or ""
            return (
                parts.port != 0
                and not parts.username
                and (host in self._hosts or ipaddress.ip_address(host).is_loopback)
            )
        except ValueError:
            return False


def _device(token: str, browser: str) -> str:
    return f"{token_id(token)} cookie {browser}"
