"""People and groups as Symbiote writes them: `15550100`, `2345@lid`, `6789@g.us`."""

import re
import unicodedata

from symbiote.core.errors import Invalid

PHONES, LIDS, GROUPS = "s.whatsapp.net", "lid", "g.us"
SECOND_FORMS = (
    (r"521(\d{10})", r"52\1"),
    (r"52(\d{10})", r"521\1"),
    (r"54([1-8]\d{9})", r"549\1"),
    (r"55(\d\d)9([6-9]\d{7})", r"55\1\2"),
)
"""Accounts in Mexico, Argentina and Brazil may have one digit more or less than the number that people dial."""


def person(typed: str) -> str:
    text = "".join(each for each in unicodedata.normalize("NFKC", typed) if unicodedata.category(each) != "Cf").strip()
    if lid := re.fullmatch(r"([0-9]+)(:[0-9]+)?@lid", text):
        return f"{lid[1]}@{LIDS}"
    text = re.sub(r"^tel:|(:\d+)?@(s\.whatsapp\.net|c\.us)$|\(0\)", "", text)
    digits = "".join(str(int(each)) for each in text if each.isdecimal()).removeprefix("00")
    if not re.fullmatch(r"[\d\s+()./\u2010-\u2015-]+", text) or not re.fullmatch(r"[1-9]\d{6,14}", digits):
        raise Invalid(f'"{typed}" is not a phone number with its country code, such as "+1 555 0100"')
    return digits


def forms(typed: str) -> list[str]:
    number = person(typed)
    return [number, *(found.expand(other) for form, other in SECOND_FORMS if (found := re.fullmatch(form, number)))]


def group(typed: str) -> str:
    if not (found := re.fullmatch(r"([0-9]+(-[0-9]+)?)(@g\.us)?", typed.strip())):
        raise Invalid(f'"{typed}" is not a group\'s id. `symbiote login whatsapp` lists them')
    return f"{found[1]}@{GROUPS}"


def written(user: str, server: str) -> str:
    return user if server == PHONES else f"{user}@{server}"


def address(chat_id: str) -> tuple[str, str]:
    """The user and the server of a chat's id, or of a number as somebody typed it."""
    user, _, server = (group(chat_id) if chat_id.endswith(f"@{GROUPS}") else person(chat_id)).partition("@")
    return user, server or PHONES
