"""The languages that Whisper hears. Its own list cannot be imported without loading the whole library."""

import re
from typing import Annotated

from pydantic import AfterValidator

_CODES = """af am ar as az ba be bg bn bo br bs ca cs cy da de el en es et eu fa fi fo fr gl gu ha haw he hi hr ht hu hy
id is it ja jw ka kk km kn ko la lb ln lo lt lv mg mi mk ml mn mr ms mt my ne nl nn no oc pa pl ps pt ro ru sa sd si sk
sl sn so sq sr su sv sw ta te tg th tk tl tr tt uk ur uz vi yi yo yue zh"""
CODES = frozenset(_CODES.split())
OTHER_CODES = {"nb": "no", "jv": "jw", "fil": "tl", "iw": "he", "in": "id", "cmn": "zh"}


def _language(typed: str | None) -> str | None:
    code = re.split(r"[-_.@]", (typed or "").strip().lower())[0]
    if code in ("", "auto"):
        return None
    if code not in CODES and code not in OTHER_CODES:
        from babel import Locale

        code = next((key for key, name in Locale("en").languages.items() if name.lower() == code), code)
    code = OTHER_CODES.get(code, code)
    if code not in CODES:
        raise ValueError(f'"{typed}" is not a language that Whisper knows. Use a code such as "de" or "de-DE"')
    return code


SpokenLanguage = Annotated[str | None, AfterValidator(_language)]
