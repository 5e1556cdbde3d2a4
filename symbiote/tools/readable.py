"""Turns a download or a document into text. Parsers meet hostile input, so they run in a process that can be killed."""

import asyncio
import base64
import hashlib
from dataclasses import dataclass
from typing import Any

from symbiote.core.messages import Image
from symbiote.core.tools import ToolError
from symbiote.security.workers import WorkerDied, Workers
from symbiote.storage.pictures import Pictures
from symbiote.tools.document_marks import SCAN_MARK, is_document, is_pdf

SECONDS = 30
IDLE_SECONDS = 60
MOST_CHARS = 500_000
MOST_DOCUMENT_CHARS = 5_000_000
MOST_WORKERS = 3
MOST_SCANS = 4
KEPT_DOCUMENTS = 4


@dataclass(frozen=True)
class Readable:
    text: str
    links: list[str]


class Reader:
    def __init__(self, seconds: float = SECONDS, idle_seconds: float = IDLE_SECONDS) -> None:
        self._seconds = seconds
        self._workers = Workers("symbiote.tools.readable_worker", MOST_WORKERS, seconds, idle_seconds)
        self._kept: dict[bytes, Readable] = {}
        """The latest documents by their content, so that paging parses nothing again."""

    async def read(self, data: bytes, mime: str, charset: str | None, url: str) -> Readable:
        """The text of HTML, a document or a text format, and the absolute URLs in it. Raises ToolError."""
        if is_document(data):
            return await self.document(data, url)
        return Readable(**await self._ask(data, job="page", mime=mime, charset=charset, url=url, most=MOST_CHARS))

    async def document(self, data: bytes, name: str) -> Readable:
        key = (await asyncio.to_thread(hashlib.sha256, data)).digest()
        found = self._kept.pop(key, None)
        found = found or Readable(**await self._ask(data, job="document", name=name, most=MOST_DOCUMENT_CHARS))
        self._kept[key] = found
        if len(self._kept) > KEPT_DOCUMENTS:
            del self._kept[next(iter(self._kept))]
        return found

    async def scans(self, data: bytes, shown: str, pictures: Pictures) -> tuple[Image, ...]:
        """The first scanned pages that `shown`, a part of this document's text, names."""
        pages = [int(number) for number in SCAN_MARK.findall(shown)[:MOST_SCANS]]
        if not (pages and is_pdf(data)):
            return ()
        answer = await self._ask(data, job="scans", pages=pages)
        return tuple([await pictures.put_image(base64.b64decode(each)) for each in answer["pictures"]])

    async def close(self) -> None:
        await self._workers.close()

    async def _ask(self, data: bytes, **request: object) -> Any:
        try:
            answer = await self._workers.ask(request, data, reuse=request["job"] == "page")
        except TimeoutError:
            raise ToolError(f"The content could not be read within {self._seconds:g} seconds.") from None
        except WorkerDied:
            raise ToolError("The content is damaged, or too complex to read.") from None
        if "error" in answer:
            raise ToolError(answer["error"])
        return answer
