"""Telegram's rules for the text of a message."""

from typing import Any
from xml.etree import ElementTree

Json = dict[str, Any]
TAGS = {"b", "strong", "i", "em", "u", "ins", "s", "strike", "del", "tg-spoiler", "a", "code", "pre", "blockquote"}


class ApiError(Exception):
    def __init__(self, code: int, description: str, **parameters: int) -> None:
        self.code = code
        self.body = {"ok": False, "error_code": code, "description": description, "parameters": parameters}


def bad_request(description: str) -> ApiError:
    return ApiError(400, f"Bad Request: {description}")


def units(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2


def shown_text(given: Json) -> str:
    """What a reader sees of a call's text. Markup that the service would only drop in silence is refused too."""
    text: str = given.get("text", "")
    if given.get("parse_mode") == "HTML":
        try:
            root = ElementTree.fromstring(f"<message>{text}</message>")
        except ElementTree.ParseError as error:
            raise bad_request(f"can't parse entities: {error}") from None
        tags = list(root.iter())[1:]
        for tag in tags:
            inner = {each.tag for each in list(tag.iter())[1:]}
            forbidden = {"code": TAGS, "pre": TAGS - {"code"}, "a": {"a", "code", "pre"}, "blockquote": {"blockquote"}}
            if tag.tag not in TAGS or inner & forbidden.get(tag.tag, set()):
                raise bad_request(f'can\'t parse entities: Unsupported start tag "{tag.tag}"')
        if len(tags) > 100:
            raise bad_request("ENTITIES_TOO_LONG")
        text = "".join(root.itertext())
    if not text.strip():
        raise bad_request("message text is empty")
    if units(text) > 4096:
        raise bad_request("message is too long")
    return text
