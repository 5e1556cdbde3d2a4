"""Reading what a request brings: its query, and its body as JSON or as a form."""

import asyncio
import json
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated, Any, TypeVar

from aiohttp import BodyPartReader, web
from aiohttp.http_exceptions import HttpProcessingError
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from symbiote.config.section import validate
from symbiote.core.channels import LARGEST_FILE, Attachment
from symbiote.core.errors import Invalid, TooLarge
from symbiote.core.json_text import excess
from symbiote.core.session_id import SESSION_ID, check_session_id
from symbiote.core.text import shorten

LARGEST_BODY = 2 * 1024 * 1024
LONGEST_LINE, MOST_PARTS = 8190, 30
MOST_FILES, LARGEST_IN_ALL = 10, 2 * LARGEST_FILE
SessionId = Annotated[str, AfterValidator(check_session_id), Field(json_schema_extra={"pattern": f"^{SESSION_ID}$"})]
Whole = Annotated[int, Field(ge=0, le=2**53)]


class Query(BaseModel):
    """A route's parameters, in camelCase outside. Unknown ones are ignored."""

    model_config = ConfigDict(alias_generator=to_camel, frozen=True, defer_build=True)


Q = TypeVar("Q", bound=Query)


def read_query(request: web.Request, kind: type[Q]) -> Q:
    """An empty value counts as none, unless the parameter is text."""
    given = {}
    for name, field in kind.model_fields.items():
        key = field.alias or name
        value = request.query.get(key)
        if value or (value == "" and field.annotation in (str, str | None)):
            given[key] = value
        elif field.is_required():
            raise Invalid(f"{key} is missing. {field.description or ''}".strip())
    return validate(kind, given)


async def read_json(request: web.Request) -> dict[str, Any]:
    try:
        value = json.loads((await request.read()).decode("utf-8-sig") or "{}")
    except ValueError as error:
        raise Invalid(f"The body is not JSON in UTF-8: {error}") from None
    except RecursionError:
        raise Invalid("The body is nested too deeply.") from None
    if not isinstance(value, dict):
        raise Invalid("The body must be a JSON object.")
    if too_much := excess(value):
        raise Invalid(f"The body holds {too_much}.")
    return value


async def read_form(request: web.Request) -> tuple[dict[str, str], list[Attachment]]:
    """The fields and the files of a multipart body."""
    fields, files = dict[str, str](), list[Attachment]()
    in_all = TooLarge(f"A message takes {MOST_FILES} files, of {LARGEST_IN_ALL >> 20} MB in all.")
    try:
        async for part in form_parts(request, MOST_PARTS):
            data, limit = bytearray(), LARGEST_FILE if part.filename else LARGEST_BODY
            while chunk := await part.read_chunk(1 << 16):
                data += chunk
                if len(data) > limit:
                    raise TooLarge(f"{shorten(part.filename or 'A field', 80)} is larger than {limit >> 20} MB.")
            if part.filename:
                mime, download = part.headers.get("Content-Type", ""), partial(_given, bytes(data))
                files.append(Attachment(name=part.filename, mime=mime, size=len(data), download=download))
            else:
                fields[part.name or ""] = data.decode().replace("\r\n", "\n")
            if len(files) > MOST_FILES or request.content.total_bytes > LARGEST_IN_ALL + LARGEST_BODY:
                raise in_all
    except (ValueError, AssertionError, HttpProcessingError) as error:
        raise Invalid(f"The form cannot be read: {error}") from None
    return fields, files


async def form_parts(request: web.Request, most: int) -> AsyncIterator[BodyPartReader]:
    count = 0
    async for part in await request.multipart():
        if not isinstance(part, BodyPartReader) or (count := count + 1) > most:
            raise Invalid(f"The form is nested, or has too many fields: the limit is {most}.")
        yield part
        await asyncio.sleep(0)  # A form that has come whole would be read with no pause for anybody else.


async def _given(data: bytes) -> bytes:
    return data
