"""Kinds of value that several settings share."""

from typing import Annotated
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import AfterValidator


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f'"{name}" is not a time zone. Use a name such as "Europe/Berlin"') from None
    return name


def _url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("should be a URL that starts with http:// or https://")
    return url.rstrip("/")


def _endpoint(url: str) -> str:
    """A closing slash is kept: to a web app it is another route."""
    _url(url)
    return url


def _socket_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("ws", "wss", "http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("should be a URL that starts with ws:// or wss://")
    return url


def _origin(url: str) -> str:
    """As a browser writes it."""
    parts = urlsplit(_url(url).lower())
    if parts.path.strip("/") or parts.query or parts.fragment or parts.username or "*" in url or not url.isascii():
        raise ValueError('should be one site\'s origin, such as "https://example.com", in ASCII with no path or *')
    return f"{parts.scheme}://{parts.netloc.removesuffix(':443' if parts.scheme == 'https' else ':80')}"


Zone = Annotated[str, AfterValidator(_zone)]
Url = Annotated[str, AfterValidator(_url)]
Endpoint = Annotated[str, AfterValidator(_endpoint)]
SocketUrl = Annotated[str, AfterValidator(_socket_url)]
Origin = Annotated[str, AfterValidator(_origin)]
