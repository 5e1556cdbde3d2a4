"""Markdown becomes a voice note. Heavy to import."""

import asyncio
import io
import logging
import re
from collections import Counter
from dataclasses import replace

import av
import edge_tts
from edge_tts.constants import WSS_URL
from markdown_it import MarkdownIt
from markdown_it.token import Token
from yarl import URL

from symbiote.config.connector import Connector
from symbiote.config.proxy import Proxies
from symbiote.core.channels import File
from symbiote.core.errors import Invalid, SymbioteError
from symbiote.core.text import well_formed
from symbiote.voice.voices import choose

log = logging.getLogger(__name__)

RATE = 48_000
FOR_THE_EYE = ("fence", "code_block", "code_inline", "table_open", "link_open", "image", "s_open")
ADDRESS = re.compile(r"://|\bwww\.|\w@\w")
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])


class _ReusableConnector(Connector):
    """The client closes its connector after each piece of a long text, and then uses it for the next."""

    async def close(self, *, abort_ssl: bool = False) -> None:
        pass

    async def take_back(self) -> None:
        await super().close()


async def synthesise(text: str, voice: str, speed: float, url: str | None, proxies: Proxies, seconds: float) -> File:
    tokens = await asyncio.to_thread(_MARKDOWN.parse, well_formed(text))
    words = plain_words(tokens)
    if not any(map(str.isalnum, words)):
        raise Invalid("The text has no words to speak.")
    speaker = choose(words, voice)
    # The client takes no address but this global, to whose query it appends.
    vars(edge_tts.communicate)["WSS_URL"] = str(URL(url).update_query(URL(WSS_URL).query)) if url else WSS_URL
    connector = _ReusableConnector(proxies)
    try:
        async with asyncio.timeout(seconds):
            request = edge_tts.Communicate(
                words, speaker.id, rate=f"{speed - 1:+.0%}", boundary="WordBoundary", connector=connector
            )
            chunks = [chunk async for chunk in request.stream()]
            note = await asyncio.to_thread(voice_note, b"".join(chunk.get("data", b"") for chunk in chunks))
    except TimeoutError:
        raise SymbioteError("The speech service did not answer in time.") from None
    except Exception as error:  # The client lets a strange answer surface as any kind of error.
        log.warning("Speech failed: %s: %s", type(error).__name__, error)
        raise SymbioteError("The speech service could not be reached, or gave no usable audio.") from None
    finally:
        await connector.take_back()
    # The service names each word that it spoke. Without that list, only English is taken on trust.
    spoken = "".join(chunk.get("text", "") for chunk in chunks) or (words if speaker.english else "")
    left_out = _letters(text) - _letters(spoken)
    return replace(
        note, incomplete=bool(left_out or not speaker.reads_all or ADDRESS.search(text) or _needs_eyes(tokens))
    )


def _letters(text: str) -> Counter[str]:
    return Counter(filter(str.isalnum, text.casefold()))


def _needs_eyes(tokens: list[Token]) -> bool:
    return any(token.type in FOR_THE_EYE or _needs_eyes(token.children or []) for token in tokens)


def plain_words(tokens: list[Token]) -> str:
    """Each heading, item and cell ends as a sentence, so that the voice pauses there."""
    blocks = (_words(token).strip() for token in tokens)
    return "\n".join(block + "." * block[-1].isalnum() for block in blocks if block)


def _words(token: Token) -> str:
    if token.children:
        return "".join(map(_words, token.children))
    return " " if token.type in ("softbreak", "hardbreak") else token.content


def voice_note(audio: bytes) -> File:
    """Mono Ogg/Opus at 48 kHz, which chat apps play in place."""
    ogg, seconds = io.BytesIO(), 0.0
    with av.open(io.BytesIO(audio), "r", format="mp3") as source, av.open(ogg, "w", format="ogg") as target:
        stream = target.add_stream("libopus", rate=RATE, layout="mono", bit_rate=32_000)
        assert isinstance(stream, av.AudioStream)
        for frame in source.decode(audio=0):
            frame.pts = None
            seconds += frame.samples / frame.sample_rate
            target.mux(stream.encode(frame))
        target.mux(stream.encode(None))
    if not seconds:
        raise ValueError("the audio is empty")
    return File("voice.ogg", "audio/ogg", ogg.getvalue(), voice=True, seconds=seconds)
