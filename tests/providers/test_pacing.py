import asyncio

import pytest

from symbiote.core.models import ProviderError
from symbiote.providers.pacing import AT_ONCE, Pacer


async def test_a_refusal_of_gathered_text_ends_the_stream_at_its_next_piece():
    heard = asyncio.Event()

    def refuse(text):
        heard.set()
        raise ProviderError("Too large.")

    (pacer := Pacer(refuse)).add("a" * (AT_ONCE + 1))
    await heard.wait()
    with pytest.raises(ProviderError, match="Too large"):
        pacer.add("b")
