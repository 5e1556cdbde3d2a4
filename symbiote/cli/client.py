"""A synchronous client for the daemon that runs in a home."""

import json
import mimetypes
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from io import BufferedIOBase
from typing import Any
from urllib.parse import quote, urlencode

import h11

from symbiote.cli.exchange import CHUNK, exchange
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
        # When the daemon stops, the events end early. Each caller knows which is the last, and says what follows.
        with self._request("POST", path, body, urlencode(query), None) as chunks, suppress(h11.RemoteProtocolError):
            for chunk in chunks:
                for event in parser.feed(chunk):
                    yield event.name, json.loads(event.data)

    def download(self, path: str, **query: str) -> Iterator[bytes]:
        with self._request("GET", path, None, urlencode(query), self._timeout) as chunks:
            yield from chunks

    def _json(self, method: str, path: str, body: object = None, query: str = "") -> Any:
        with self._request(method, path, body, query, self._timeout) as chunks:
            return json.loads(b"".join(chunks) or "null")

    @contextmanager
    def _request(
        self, method: str, path: str, body: object, query: str, timeout: float | None
    ) -> Iterator[Iterator[bytes]]:
        target = f"/api/v1/{quote(path)}?{query}".removesuffix("?")
        headers, content = _encode(body)
        headers["Authorization"] = f"Bearer {self.token}"
        try:
            with exchange(self.url, method, target, headers, content, timeout) as (status, chunks):
                if status == 401:
                    raise SymbioteError(f"The daemon refused {TOKEN}. Set the value that it was started with.")
                if status >= 400:
                    raise SymbioteError(json.loads(b"".join(chunks))["error"])
                yield chunks
        except h11.LocalProtocolError:  # Its text would show the token.
            raise SymbioteError(f"{TOKEN} holds a line break or another character that cannot be sent.") from None
        except (OSError, h11.RemoteProtocolError, json.JSONDecodeError) as error:
            raise SymbioteError(f"No proper answer from the daemon at {self.url}: {error}") from None


def _encode(body: object) -> tuple[dict[str, str], Iterable[bytes]]:
    """The headers that describe a body, and its pieces."""
    if isinstance(body, BufferedIOBase):
        headers = {"Content-Type": "application/octet-stream", "Transfer-Encoding": "chunked"}
        return headers, iter(partial(body.read, CHUNK), b"")
    kind, content = "application/json", b""
    if isinstance(body, Form):
        boundary = os.urandom(16).hex()
        kind, content = f"multipart/form-data; boundary={boundary}", body.encode(boundary)
    elif body is not None:
        content = json.dumps(body, ensure_ascii=False).encode()
    return {"Content-Type": kind, "Content-Length": str(len(content))}, [content]
