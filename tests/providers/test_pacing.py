import asyncio

import pytest

from symbiote.core.models import ProviderError
from symbiote.providers.pacing import Pacer


async def test_the_first_words_go_at_once_and_those_that_follow_closely_go_together():
    pieces = []
    pacer = Pacer(pieces.append)
    for piece in "", "One", " two", " three":
        pacer.add(piece)
    assert pieces == ["", "One"]
    pacer.flush()
    assert pieces == ["", "One", " two three"]


async def test_a_refusal_of_gathered_text_ends_the_stream_at_its_next_piece():
    heard = asyncio.Event()

    def refuse(text):
        if text != "first":
            heard.set()
            raise ProviderError("Too large.")

    pacer = Pacer(refuse)
    pacer.add("first")
    pacer.add("a")
    await heard.wait()
    with pytest.raises(ProviderError, match="Too large"):
        pacer.add("b")
