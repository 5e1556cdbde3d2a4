"""What a server returns, as text and pictures for the model. Importing this loads the SDK."""

import base64
import json
import re

from mcp import types

from symbiote.core.errors import Invalid
from symbiote.core.messages import Image
from symbiote.core.tools import ToolResult
from symbiote.storage.pictures import Pictures

MOST_IMAGES = 10
LONGEST_TEXT = 5_000_000


async def convert(result: types.CallToolResult, blobs: Pictures) -> ToolResult:
    lines: list[str] = []
    images: list[Image] = []

    async def binary(data: str, mime: str | None) -> str:
        if not re.match("image/", mime or ""):
            return f"[Data of type {mime or 'unknown'}, which cannot be shown.]"
        if len(images) >= MOST_IMAGES:
            return f"[A picture is left out: {MOST_IMAGES} is the most.]"
        try:
            images.append(await blobs.put_image(_without_profile(base64.b64decode(data))))
        except (Invalid, ValueError) as error:
            return f"[A picture is left out. {error}]"
        return f"[Picture {len(images)}]"

    for block in result.content:
        match block:
            case types.TextContent(text=text) | types.EmbeddedResource(resource=types.TextResourceContents(text=text)):
                lines.append(text)
            case types.ImageContent() | types.AudioContent():
                lines.append(await binary(block.data, block.mime_type))
            case types.EmbeddedResource(resource=types.BlobResourceContents() as resource):
                lines.append(await binary(resource.blob, resource.mime_type))
            case types.ResourceLink():
                lines.append(f"{block.name}: {block.uri} {block.description or ''}".strip())
    if result.structured_content is not None and not _repeated(result.structured_content, lines):
        lines.append(json.dumps(result.structured_content, ensure_ascii=False))
    text = "\n".join(lines)
    if len(text) > LONGEST_TEXT:
        text = f"{text[:LONGEST_TEXT]}\n[Cut at {LONGEST_TEXT:,} characters. Ask for less.]"
    return ToolResult(text, failed=bool(result.is_error), images=tuple(images))


def _repeated(structured: object, texts: list[str]) -> bool:
    """Whether the text says the same. The SDK wraps a plain value in "result", and gives a list one text per item."""
    values = []
    for text in texts:
        try:
            values.append(json.loads(text))
        except (ValueError, RecursionError):
            values.append(text)
    if isinstance(structured, dict) and len(structured) == 1 and structured.keys() <= {"result", "content"}:
        [inner] = structured.values()
        if inner in (*texts, *values) or (texts and inner in (texts, values)):
            return True
    return structured in values


def _without_profile(picture: bytes) -> bytes:
    """The reference server's PNG has a bad checksum on its colour profile, which Pillow refuses and we never use."""
    at = picture.find(b"iCCP", 12, 200) if picture.startswith(b"\x89PNG") else -1
    if at < 0:
        return picture
    return picture[: at - 4] + picture[at + 8 + int.from_bytes(picture[at - 4 : at]) :]
