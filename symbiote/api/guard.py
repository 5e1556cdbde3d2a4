"""Who gets in: the Host, Origin and token checks that every request passes."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from aiohttp import web

from symbiote.config.load import Config
from symbiote.core.errors import Forbidden, SymbioteError
from symbiote.core.people import OWNER, Person
from symbiote.security.people import People

EVERY_ADDRESS = ("0.0.0.0", "::")


class Unauthorized(SymbioteError):
    """No valid token."""


class Guard:
    def __init__(self, config: Config, people: People) -> None:
        self._people = people
        settings = config.settings
        self._token = config.token.encode()
        self._public = urlsplit(settings.public_url or "")
        self._hosts = {"localhost", settings.web_host.lower(), self._public.hostname} - {None, *EVERY_ADDRESS}

    def check_place(self, request: web.Request) -> None:
        """Host stops DNS rebinding; Origin stops other sites' pages."""
        origin = request.headers.get("Origin")
        for header, value, url in ("Host", request.host, f"//{request.host}"), ("Origin", origin, origin):
            if url is not None and not self._is_ours(url):
                raise Forbidden(
                    f"The {header} {value!r} is not this daemon's. To reach it by that name, "
                    "set publicUrl (or webHost) in symbiote.json."
                )

    def identify(self, request: web.Request) -> Person:
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.person(token.strip())
        if token := request.cookies.get(self.cookie_name(request), ""):
            self._check_same_page(request)
            return self.person(token)
        raise Unauthorized("Send the header Authorization: Bearer TOKEN. The owner's is SYMBIOTE_TOKEN in .env.")

    def person(self, token: str) -> Person:
        if self._token and hmac.compare_digest(token.encode("utf-8", "replace"), self._token):
            return OWNER
        if person := self._people.holder(token):
            return person
        raise Unauthorized("That token is not valid.")

    def sign_in(self, request: web.Request, response: web.StreamResponse, token: str) -> None:
        self.person(token)
        secure = self._public.scheme == "https" and request.url.host == self._public.hostname
        month = 30 * 86400
        response.set_cookie(
            self.cookie_name(request), token, max_age=month, httponly=True, samesite="Strict", secure=secure
        )

    def cookie_name(self, request: web.Request) -> str:
        """Cookies ignore ports, and two daemons may share a host."""
        return f"symbiote-{request.url.port}"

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
