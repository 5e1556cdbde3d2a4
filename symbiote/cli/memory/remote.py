"""The store of a running daemon."""

import json
import os
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, BinaryIO

from symbiote.cli.client import Client
from symbiote.config.home import Home
from symbiote.core.errors import Invalid, SymbioteError
from symbiote.core.memory import Mode, Source

if TYPE_CHECKING:
    from symbiote.core.memory import DateOrder
    from symbiote.memory.imports import ImportReport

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
        return self._client.post("memory/forget", {"ids": ids})

    def forget_all(self, words: str) -> Any:
        return self._client.post("memory/forget", {"all": words})

    def stats(self) -> Any:
        return self._client.get("memory/stats")

    def check(self) -> Any:
        return self._client.get("memory/check")["problems"]

    def export(self, everybody: bool) -> Iterator[bytes]:
        return self._client.download("memory/export", all=json.dumps(everybody))

    def import_file(
        self, name: str, file: BinaryIO, order: "DateOrder | None", progress: Callable[[float], None], import_id: str
    ) -> "ImportReport":
        from symbiote.memory.imports import LARGEST_FILE, ImportReport
        from symbiote.memory.imports.formats import TOO_LARGE

        if os.fstat(file.fileno()).st_size > LARGEST_FILE:
            raise Invalid(f"{name}: {TOO_LARGE}")
        query = {"name": name, "dateOrder": order or "", "id": import_id, "stream": "true"}
        for event, data in self._client.stream("memory/import", file, **query):
            if event == "error":
                raise Invalid(data["error"])
            if event == "done":
                return ImportReport(data["added"], data["skipped"], data["bad"], data["problems"])
            progress(data["share"])
        raise SymbioteError(f"The daemon stopped during {name}. Import it again; nothing is added twice.")

    def imports(self) -> Any:
        return self._client.get("memory/imports")["imports"]

    def undo_import(self, import_id: str) -> Any:
        return self._client.delete(f"memory/imports/{import_id}")["removed"]
