"""A synchronous client for the daemon that runs in a home."""

import json
import mimetypes
import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPResponse
from io import IOBase
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from symbiote.config.env import TOKEN, read_env
from symbiote.config.home import Home
from symbiote.core.errors import SymbioteError
from symbiote.core.streams import EventParser
from symbiote.daemon.instance import StandingBy, running


@dataclass(frozen=True)
class Form:
    """A multipart body. Each file is a name and its content."""

    fields: Mapping[str, str]
    files: Sequence[tuple[str, bytes]]

    def encode(self, boundary: str) -> bytes:
        parts = [(f'name="{name}"', value.encode()) for name, value in self.fields.items()]
        for name, data in self.files:
            mime = mimetypes.guess_type(name)[0] or "application/octet-stream"
            parts.append((f"name=\"file\"; filename*=UTF-8''{quote(name, safe='')}\r\nContent-Type: {mime}", data))
        start = f"--{boundary}\r\nContent-Disposition: form-data; "
        body = b"".join(f"{start}{head}\r\n\r\n".encode() + data + b"\r\n" for head, data in parts)
        return body + f"--{boundary}--\r\n".encode()


class Client:
    """Paths are relative to /api/v1/. No proxy is used, so the token goes to the daemon alone."""

    def __init__(self, home: Home, timeout: float = 30) -> None:
        instance = running(home)
        if not instance:
            raise SymbioteError("Symbiote is not running. Start it with `symbiote start`.")
        if instance.waiting:
            raise StandingBy(instance)
        if not instance.url:
            raise SymbioteError("Symbiote is still starting. Try again in a moment.")
        self.url = instance.url
        self.token = os.environ.get(TOKEN) or read_env(home.env).get(TOKEN, "")
        self._timeout = timeout

    def get(self, path: str, **query: str | int) -> Any:
        return self._json("GET", path, query=urlencode(query))

    def post(self, path: str, body: object = None) -> Any:
        return self._json("POST", path, body)

    def put(self, path: str, body: object) -> Any:
        return self._json("PUT", path, body)

    def delete(self, path: str) -> Any:
        return self._json("DELETE", path)

    def stream(self, path: str, body: object, **query: str) -> Iterator[tuple[str, Any]]:
        """Post JSON, a form or an open file, and yield each server-sent event's name and data, however late."""
        parser = EventParser()
        with self._request("POST", path, body, urlencode(query), timeout=None) as response:
            for line in response:
                for event in parser.feed(line):
                    yield event.name, json.loads(event.data)

    def download(self, path: str, **query: str) -> Iterator[bytes]:
        with self._request("GET", path, None, urlencode(query), self._timeout) as response:
            while chunk := response.read(2**16):
                yield chunk

    def _json(self, method: str, path: str, body: object = None, query: str = "") -> Any:
        with self._request(method, path, body, query, self._timeout) as response:
            return json.loads(response.read() or "null")

    @contextmanager
    def _request(
        self, method: str, path: str, body: object, query: str, timeout: float | None
    ) -> Iterator[HTTPResponse]:
        target = f"/api/v1/{quote(path)}?{query}".removesuffix("?")
        headers = {"Authorization": f"Bearer {self.token}".encode()}
        content: IOBase | bytes | None = None
        kind = "application/json"
        if isinstance(body, IOBase):
            content, kind = body, "application/octet-stream"
        elif isinstance(body, Form):
            boundary = secrets.token_hex(16)
            content, kind = body.encode(boundary), f"multipart/form-data; boundary={boundary}"
        elif body is not None:
            content = json.dumps(body, ensure_ascii=False).encode()
        headers["Content-Type"] = kind.encode()
        try:
            with closing(HTTPConnection(urlsplit(self.url).netloc, timeout=timeout, blocksize=2**18)) as connection:
                connection.request(method, target, content, headers)
                response = connection.getresponse()
                if response.status == 401:
                    raise SymbioteError(f"The daemon refused {TOKEN}. Set the value that it was started with.")
                if response.status >= 400:
                    raise SymbioteError(json.loads(response.read())["error"])
                yield response
        except (OSError, HTTPException, json.JSONDecodeError) as error:
            raise SymbioteError(f"No proper answer from the daemon at {self.url}: {error}") from None
