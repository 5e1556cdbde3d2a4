"""The store of a running daemon."""

import json
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import Any, BinaryIO
from urllib.parse import urlencode, urlsplit

from symbiote.cli.client import Client
from symbiote.config.home import Home
from symbiote.core.errors import Invalid, SymbioteError
from symbiote.core.memory import Mode, Source
from symbiote.memory.imports import LARGEST_FILE, DateOrder, ImportReport
from symbiote.memory.imports.formats import TOO_LARGE

PATIENCE = 600


class Remote:
    def __init__(self, home: Home) -> None:
        self._client = Client(home, PATIENCE)

    def search(self, query: str, k: int, groups: bool, mode: Mode | None = None, source: Source | None = None) -> Any:
        options = {"mode": mode or "", "source": source or "", "groups": json.dumps(groups)}
        return self._client.get("memory/search", q=query, k=k, **options)["results"]

    def lookup(self, ids: list[str]) -> Any:
        return self._client.post("memory/lookup", {"ids": ids})["records"]

    def forget(self, ids: list[str]) -> Any:
        return self._client.post("memory/forget", {"ids": ids})["forgotten"]

    def stats(self) -> Any:
        return self._client.get("memory/stats")

    def check(self) -> Any:
        return self._client.get("memory/check")["problems"]

    def export(self, everybody: bool) -> Iterator[bytes]:
        with self._transfer("GET", "export", {"all": json.dumps(everybody)}) as response:
            while chunk := response.read(2**16):
                yield chunk

    def import_file(
        self, name: str, file: BinaryIO, order: DateOrder | None, progress: Callable[[float], None]
    ) -> ImportReport:
        if os.fstat(file.fileno()).st_size > LARGEST_FILE:
            raise Invalid(f"{name}: {TOO_LARGE}")
        query = {"name": name, "dateOrder": order or "", "stream": "true"}
        with self._transfer("POST", "import", query, file) as response:
            for data in (json.loads(line.removeprefix(b"data:")) for line in response if line.startswith(b"data:")):
                if "error" in data:
                    raise Invalid(data["error"])
                if "share" not in data:
                    return ImportReport(**data)
                progress(data["share"])
        raise SymbioteError(f"The daemon stopped during {name}. Import it again; nothing is added twice.")

    @contextmanager
    def _transfer(
        self, method: str, path: str, query: dict[str, str], file: BinaryIO | None = None
    ) -> Iterator[HTTPResponse]:
        """A request whose body or answer is a file."""
        url, headers = self._client.url, {"Authorization": f"Bearer {self._client.token}".encode()}
        try:
            with closing(HTTPConnection(urlsplit(url).netloc, timeout=PATIENCE, blocksize=2**18)) as connection:
                connection.request(method, f"/api/v1/memory/{path}?{urlencode(query)}", file, headers)
                response = connection.getresponse()
                if response.status >= 400:
                    raise SymbioteError(json.loads(response.read())["error"])
                yield response
        except (OSError, HTTPException, json.JSONDecodeError) as error:
            raise SymbioteError(f"No proper answer from the daemon at {url}: {error}") from None
