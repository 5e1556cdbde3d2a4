"""From text to terms: the hashes of stems, so that no index holds a word."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import chain
from typing import TYPE_CHECKING

from symbiote.memory.english import BASE_FORM, STOP

if TYPE_CHECKING:
    from tantivy import TextAnalyzer

LANGUAGES = ("english", "german", "french", "spanish", "italian", "portuguese", "dutch", "swedish", "danish", "finnish")
"""Those in Latin letters, told apart by their stop words. Other scripts name their stemmer themselves."""
_BY_SCRIPT = {"CYRILLIC": "russian", "GREEK": "greek", "ARABIC": "arabic", "TAMIL": "tamil"}

_HAN = "\u3400-\u9fff"
_UNSPACED = f"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\uac00-\ud7af{_HAN}"
_RUN = re.compile(f"[{_UNSPACED}]+")
_IDEOGRAPH = re.compile(f"(?![的了是在我你他她它们这那吗呢吧啊和也都就要有个什么哪么不很好谢])[{_HAN}]")
_WORD = re.compile(r"(?:[^\W_]|[\u0900-\u0963\u0966-\u0dff])+")  # Indic vowel signs are no letters to `\w`
_ASCII_WORDS = bytes(code if chr(code).isalnum() else ord(" ") for code in range(256)).lower()
_ACCENT = re.compile("(?<!и)[\u0300-\u036f]|[\u0591-\u05c7\u064b-\u0652]")
_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe"})


def digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode("utf-8", "replace"), digest_size=8).digest()) >> 1


@lru_cache(4096)
def mark(*parts: str) -> int:
    """A term that no word can be, such as a speaker or a source."""
    return digest("\0" + "\0".join(parts))


def split(text: str) -> list[str]:
    """Lower-case words. A script without spaces gives its pairs of characters, and its ideographs."""
    if text.isascii():
        return text.encode().translate(_ASCII_WORDS).decode().split()
    text = unicodedata.normalize("NFKC", text).casefold()
    words = _WORD.findall(_RUN.sub(" ", text))
    for run in _RUN.findall(text):
        words += [run[at : at + 2] for at in range(len(run) - 1)]
        words += _IDEOGRAPH.findall(run)
    return words


def language_of(words: Iterable[str]) -> str:
    votes = list(chain.from_iterable(map(_stop_word_in, set(words))))
    if 2 * votes.count("english") >= len(votes):
        return "english"
    best = max(LANGUAGES, key=votes.count)
    return best if votes.count(best) >= 2 else "english"


@lru_cache(4096)
def term(word: str, language: str = "english") -> int:
    """Zero for a stop word."""
    if not word.isascii():
        language = _BY_SCRIPT.get(unicodedata.name(word[0], "").partition(" ")[0], language)
        if language == "russian" and not _stop_filter(language).analyze(word):
            return 0
    if language in _stop_word_in(word):
        return 0
    if not word.isascii():
        word = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFD", word))).translate(_LETTERS)
    if language == "english":
        word = BASE_FORM.get(word, word)
    return digest("".join(_stemmer(language).analyze(word)))


def terms(text: str) -> list[int]:
    words = split(text)
    language = language_of(words)
    return [found for word in words if (found := term(word, language))]


@lru_cache(4096)
def _stop_word_in(word: str) -> tuple[str, ...]:
    if len(word) > 7 or _stop_filter(*LANGUAGES[1:]).analyze(word):  # Most are none, and one look shows it.
        return ("english",) if word in STOP else ()
    others = tuple(language for language in LANGUAGES[1:] if not _stop_filter(language).analyze(word))
    return ("english", *others) if word in STOP else others


@cache
def _stemmer(language: str) -> "TextAnalyzer":
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    return TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.stemmer(language)).build()


@cache
def _stop_filter(*languages: str) -> "TextAnalyzer":
    from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

    builder = TextAnalyzerBuilder(Tokenizer.raw())
    for language in languages:
        builder = builder.filter(Filter.stopword(language))
    return builder.build()
