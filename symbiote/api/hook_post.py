"""Turns what was posted to a webhook into text for the model."""

import asyncio
import json
import re
from collections.abc import Iterable
from urllib.parse import parse_qsl

from aiohttp import BodyPartReader, web
from aiohttp.http_exceptions import HttpProcessingError

from symbiote.api.parsing import form_parts
from symbiote.core.errors import Invalid, TooLarge
from symbiote.core.redact import Redactor
from symbiote.core.text import excerpt, shorten, well_formed

LARGEST_POST = 2**20
MOST_FIELDS = 500
LONGEST_SHOWN = 16_000
# Headers pass by name, since a sender may put a credential in any other.
TELLING = re.compile(r"content-type|user-agent|(.+-)?(event(-key|-name|-type)?|topic|resource|title)", re.IGNORECASE)
CREDENTIAL = re.compile(r"auth|key|pass|secret|sig|token", re.IGNORECASE)
# curl -d calls whatever it sends a form.
FORM = re.compile(r"[\w.%+*\[\]-]+=\S*\s*")


async def read_post(request: web.Request, redact: Redactor) -> str:
    """The headers and parameters that say what happened, and then the body."""
    too_large = TooLarge(f"The body is larger than a webhook's limit of {LARGEST_POST >> 20} MB.")
    if (request.content_length or 0) > LARGEST_POST:
        raise too_large
    try:
        body = await _body(request.clone(client_max_size=LARGEST_POST))
    except web.HTTPRequestEntityTooLarge:
        raise too_large from None
    except (LookupError, ValueError, AssertionError, HttpProcessingError) as error:
        raise Invalid(f"The body cannot be read: {error}") from None
    head = [f"{name}: {value}" for name, value in request.headers.items() if TELLING.fullmatch(name)]
    head += [f"?{name}={value}" for name, value in request.query.items() if not CREDENTIAL.search(name)]
    # Before any cut, which could leave part of a secret. GitHub's first delivery quotes the hook's own URL.
    lines = [shorten(redact(line), 300) for line in head]
    text = well_formed("\n".join([*lines, "", redact(body).strip() or "(The body is empty.)"]).strip())
    return text if len(text) <= LONGEST_SHOWN else excerpt(text, LONGEST_SHOWN, "They were not kept.")


async def _body(request: web.Request) -> str:
    if request.content_type == "multipart/form-data":
        fields = []
        async for part in form_parts(request, MOST_FIELDS):
            fields.append((part.name or "", await _part(part)))
            if request.content.total_bytes > LARGEST_POST:
                raise web.HTTPRequestEntityTooLarge(LARGEST_POST, request.content.total_bytes)
        return await asyncio.to_thread(_fields, fields)
    data = await request.read()
    return await asyncio.to_thread(_text, data, request.content_type, request.charset or "utf-8")


def _text(data: bytes, content_type: str, charset: str) -> str:
    text = data.decode(charset, "replace").removeprefix("\ufeff")
    if "\0" in text:
        return f"({len(data):,} bytes that are not text.)"
    if content_type == "application/x-www-form-urlencoded" and FORM.fullmatch(text):
        return _fields(parse_qsl(text, keep_blank_values=True, encoding=charset))
    return _compact(text)


async def _part(part: BodyPartReader) -> str:
    data = await part.read(decode=True)
    if part.filename:
        kind = part.headers.get("Content-Type", "application/octet-stream")
        return f"(The file {part.filename}, of type {kind}. It was not kept.)"
    return _text(bytes(data), "", part.get_charset("utf-8"))


def _fields(fields: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"{name}: {_compact(value)}" for name, value in fields)


def _compact(text: str) -> str:
    """JSON loses its indentation and its escapes, which cost tokens and hide words. Other text stays as it is."""
    if not text.lstrip().startswith(("{", "[")):
        return text
    try:
        return json.dumps(json.loads(text), ensure_ascii=False)
    except (ValueError, RecursionError):
        return text
