"""Which of the speech service's voices can read a text."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

from symbiote.core.errors import Invalid

VOICES = {
    "nova": ("en-US-JennyNeural", "en-US-AvaMultilingualNeural"),
    "alloy": ("en-US-AriaNeural", "en-US-EmmaMultilingualNeural"),
    "echo": ("en-US-GuyNeural", "en-US-BrianMultilingualNeural"),
    "onyx": ("en-US-ChristopherNeural", "en-US-AndrewMultilingualNeural"),
    "shimmer": ("en-US-MichelleNeural", "en-US-EmmaMultilingualNeural"),
    "fable": ("en-GB-SoniaNeural", "en-US-AvaMultilingualNeural"),
}
"""Each name's English voice, and a voice like it that detects the language by itself."""
MALE = ("echo", "onyx")
NATIVE = {
    "BENGALI": ("bn-IN", "Tanishaa", "Bashkar"),
    "CJK": ("zh-CN", "Xiaoxiao", "Yunjian"),
    "ETHIOPIC": ("am-ET", "Mekdes", "Ameha"),
    "GEORGIAN": ("ka-GE", "Eka", "Giorgi"),
    "GREEK": ("el-GR", "Athina", "Nestoras"),
    "GUJARATI": ("gu-IN", "Dhwani", "Niranjan"),
    "HANGUL": ("ko-KR", "SunHi", "HyunsuMultilingual"),
    "HEBREW": ("he-IL", "Hila", "Avri"),
    "KANA": ("ja-JP", "Nanami", "Keita"),
    "KANNADA": ("kn-IN", "Sapna", "Gagan"),
    "KHMER": ("km-KH", "Sreymom", "Piseth"),
    "LAO": ("lo-LA", "Keomany", "Chanthavong"),
    "MALAYALAM": ("ml-IN", "Sobhana", "Midhun"),
    "MYANMAR": ("my-MM", "Nilar", "Thiha"),
    "SINHALA": ("si-LK", "Thilini", "Sameera"),
    "TAMIL": ("ta-IN", "Pallavi", "Valluvar"),
    "TELUGU": ("te-IN", "Shruti", "Mohan"),
    "THAI": ("th-TH", "Premwadee", "Niwat"),
}
"""For a script that tells its language: the locale, a female voice and a male one."""
MULTILINGUAL = {"LATIN", "CYRILLIC", "ARABIC", "DEVANAGARI", *NATIVE} - {"GUJARATI"}
_ENGLISH = """about after afternoon again all and any anything are aren at aloud back because been before bring buy
bye call can could day did didn does doesn done eight evening everything first five four friend from get give going
good goodbye got great has have hello here him his how if isn it just know last let like little ll look make many
meeting milk more morning much my need new next night nine not nothing now off one only other our out please ready
remember reminder right said say see seven she should some something speak sunny sure take tell testing than thank
thanks that the their them then there these they think this those three time today tomorrow tonight too try two up very
voice weather week welcome well were what when where which while who why with without words work world would yes
yesterday you your"""
ENGLISH = frozenset(_ENGLISH.split())
"""Frequent words that other languages hardly share, so "in", "is" and "was" are not among them."""


@dataclass(frozen=True)
class Speaker:
    id: str
    reads_all: bool = True
    """It knows every script of the text."""
    english: bool = False


def choose(words: str, name: str) -> Speaker:
    """In doubt the multilingual voice, which reads English too."""
    english, multilingual = VOICES[name]
    scripts = Counter(_script(each) for each in unicodedata.normalize("NFKC", words) if _is_letter(each))
    if scripts["KANA"]:  # Japanese is written with Chinese characters too.
        scripts["KANA"] += scripts.pop("CJK", 0)
    if scripts.keys() <= {"LATIN"} and _is_english(words):
        return Speaker(english, english=True)
    main = max(scripts, key=scripts.__getitem__, default="LATIN")
    if main in NATIVE and scripts.keys() <= {main, "LATIN"}:
        locale, female, male = NATIVE[main]
        return Speaker(f"{locale}-{male if name in MALE else female}Neural")
    if main not in MULTILINGUAL:
        raise Invalid("No voice can read the script of this text.")
    return Speaker(multilingual, reads_all=scripts.keys() <= MULTILINGUAL)


def _is_letter(character: str) -> bool:
    """Without the modifier letters, which belong to no one script."""
    return character.isalpha() and unicodedata.category(character) != "Lm"


def _script(letter: str) -> str:
    script = unicodedata.name(letter, "UNKNOWN").split()[0]
    return "KANA" if script in ("HIRAGANA", "KATAKANA") else script


def _is_english(text: str) -> bool:
    sentences = [re.findall(r"[^\W\d_]+", each) for each in re.split(r"[.!?:\n]", text.lower())]
    if any(len(words) > 4 and ENGLISH.isdisjoint(words) for words in sentences):
        return False
    words = [word for each in sentences for word in each]
    known = sum(word in ENGLISH for word in words)
    return known > 2 * sum(not word.isascii() for word in words) and known * 7 >= len(words)
