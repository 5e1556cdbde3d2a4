"""What holds the same words as something forgotten. That alone never makes it go: the owner is asked."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from symbiote.core.erasure import Item, Words
from symbiote.memory import english
from symbiote.memory.words import split

EVERYDAY = english.STOP.union(english.SMALL_TALK, english.COMMON, english.BASE_FORM, ["forgotten"])
MOST_TEXTS, MOST_WORDS = 50, 100
COMMON_FROM = 10
"""A word that more items hold points to none of them."""


def telling_words(text: str) -> set[str]:
    return {word for word in split(text) if len(word) > (2 if word.isascii() else 1)} - EVERYDAY


def repeats(text: str, shown: set[str]) -> bool:
    """Whether the agent passed on what it was shown: a number or code from it, or a quarter of its words."""
    shared = shown & telling_words(text) if shown else set()
    return bool(shared) and (4 * len(shared) >= len(shown) or not all(map(str.isalpha, shared)))


class Alike:
    def __init__(self, texts: Sequence[str], asked: Words) -> None:
        self._phrases = [asked, *(Words(text) for text in texts[:MOST_TEXTS] if len(text) < 200)]
        words = telling_words("\n".join(texts[:MOST_TEXTS]))
        self._words = set(sorted(words, key=lambda word: (word.isalpha(), -len(word), word))[:MOST_WORDS])
        self._holders: defaultdict[str, set[str]] = defaultdict(set)

    def matches(self, item: Item) -> bool:
        """A word that proves common is no longer looked for, so that most of a large store is only sifted."""
        if not item.listed:
            return False
        for word in (shared := self._shared(item)):
            self._holders[word].add(item.same_as or item.id)
            if len(self._holders[word]) > COMMON_FROM:
                self._words.remove(word)
        return bool(shared) or self._holds_all(item)

    def may_be_in(self, stored: str) -> bool:
        """The sieve for `matches`."""
        return self._has_a_word(stored.casefold()) or any(phrase.may_be_in(stored) for phrase in self._phrases)

    def ranked(self, items: Sequence[Item]) -> list[Item]:
        """Those that hold all the words, and then those that share rare ones."""
        shared = {item.id: self._shared(item) for item in items}
        holders = Counter(word for words in shared.values() for word in words)

        def score(item: Item) -> float:
            rare = sum(1 / holders[word] for word in shared[item.id] if holders[word] <= COMMON_FROM)
            return rare + MOST_WORDS if self._holds_all(item) else rare

        return sorted(filter(score, items), key=score, reverse=True)

    def _holds_all(self, item: Item) -> bool:
        return any(phrase.are_in(item.text) for phrase in self._phrases)

    def _shared(self, item: Item) -> set[str]:
        folded = item.text.casefold()
        return self._words & telling_words(folded) if self._has_a_word(folded) else set()

    def _has_a_word(self, folded: str) -> bool:
        return any(word in folded for word in self._words)
