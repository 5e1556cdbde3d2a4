"""The markers by which a model says nothing. They never reach a person, however they are wrapped."""

import re

from symbiote.core.inbound import Inbound

MARKERS = ("NO_REPLY", "HEARTBEAT_OK")
_WORD = r"(?:NO\\?_REPLY|HEARTBEAT\\?_OK)"
_WRAP = r"(?:</?\w{1,12}>|(?<=```)[a-z]{1,12}(?=\n|\Z)|[\W_]){0,40}"
_REPEATS = rf"(?>(?:{_WORD}{_WRAP}(?={_WORD}))*)"
_ALONE = re.compile(rf"{_WRAP}{_REPEATS}{_WORD}{_WRAP}", re.IGNORECASE)
_LEADING = re.compile(rf"{_WRAP}{_REPEATS}{_WORD}(?:</\w+>|[*_`\])\"'])*(?:[.!:]|\s*[\n—–-])\s*")
_TRAILING = re.compile(rf"(?:\s|<\w+>|[*_`\[(\"'“~])*(?<![A-Za-z0-9]){_REPEATS}{_WORD}{_WRAP}$")
_STARTS = "|".join(marker[:n].replace("_", r"\\?_?") for marker in MARKERS for n in range(len(marker), 0, -1))
_BEGUN = rf"(?>(?:{_WORD}{_WRAP}(?={_STARTS}))*)(?:{_STARTS})"
_MAY_BE_ALONE = re.compile(rf"{_WRAP}(?:{_BEGUN}{_WRAP})?(?:</?\w*|(?<=```)[a-z]{{1,12}})?", re.IGNORECASE)
_MAY_TRAIL = re.compile(rf"(?:\s|<\w*>?|[*_`\[(\"'“~])*(?:(?<![A-Za-z0-9]){_BEGUN}{_WRAP}(?:</?\w*)?)?$")
_REACH = 80  # A wrapped marker is shorter than this, so only the ends of a long text are searched.
_NODS = frozenset(
    "thanks thank you thx ty cheers many a lot so very much ok okay k kk alright great good cool nice perfect fine got "
    "it noted bye night goodnight danke merci gracias grazie obrigado obrigada bedankt tack dzięki спасибо "
    "ありがとう 谢谢".split()
)


def silence_is_offered(message: Inbound) -> bool:
    return message.chat.shared or message.traits.offers_silence


def needs_words(message: Inbound) -> bool:
    """Whether silence would leave someone waiting. A bare "thanks" or an emoji asks for nothing."""
    if silence_is_offered(message) or not message.traits.awaits_answer:
        return False
    words = re.findall(r"[^\W_]+", message.text[:200].casefold())
    return bool(message.images) or "?" in message.text or len(words) > 6 or not _NODS.issuperset(words)


def spoken(text: str) -> str:
    """The text without a marker at either end; empty if that was all."""
    text = text.strip()
    if "_" not in text:  # Every marker has one.
        return text
    if _ALONE.fullmatch(text):
        return ""
    if leading := _LEADING.match(text):
        text = text[leading.end() :]
    trailing = _TRAILING.search(text, max(0, len(text) - _REACH))
    return text[: trailing.start()] if trailing else text


def safe_to_stream(text: str) -> str:
    """The start of an unfinished text that no marker can turn out to be part of."""
    text = text.lstrip()
    if len(text) < _REACH and _MAY_BE_ALONE.fullmatch(text):
        return ""
    if leading := _LEADING.match(text):
        text = text[leading.end() :]
    tail = _MAY_TRAIL.search(text, max(0, len(text) - _REACH))
    return text[: tail.start()] if tail else text
