"""The daemon's ears and mouth."""

import asyncio
import importlib
import logging

from symbiote.config.extras import missing
from symbiote.config.proxy import Proxies
from symbiote.config.settings import VoiceSettings
from symbiote.core.channels import File
from symbiote.core.errors import Invalid, SymbioteError
from symbiote.voice.transcriber import Transcriber
from symbiote.voice.voices import VOICES

log = logging.getLogger(__name__)

MOST_CHARACTERS = 5000


class Speech:
    def __init__(self, settings: VoiceSettings, proxies: Proxies, speaking_seconds: float = 60) -> None:
        self._settings, self._proxies = settings, proxies
        self._speaking_seconds = speaking_seconds
        self._transcriber = Transcriber(settings, proxies)

    def follow(self, settings: VoiceSettings) -> None:
        self._settings = self._transcriber.settings = settings

    async def transcribe(self, audio: bytes) -> str:
        _require_extra()
        return await self._transcriber.transcribe(audio)

    async def speak(self, text: str, voice: str | None = None, speed: float = 1) -> File:
        _require_extra()
        voice = voice or self._settings.voice
        if voice not in VOICES:
            raise Invalid(f"There is no such voice. Choose from {', '.join(VOICES)}.")
        if not 0.5 <= speed <= 2:
            raise Invalid("The speed must be between 0.5 and 2.")
        if len(text) > MOST_CHARACTERS:
            raise Invalid(f"The text is too long to speak: the limit is {MOST_CHARACTERS:,} characters.")
        await asyncio.to_thread(importlib.import_module, "symbiote.voice.synthesis")
        from symbiote.voice.synthesis import synthesise

        return await synthesise(text, voice, speed, self._settings.speech_url, self._proxies, self._speaking_seconds)

    async def close(self) -> None:
        await self._transcriber.close()


def _require_extra() -> None:
    if command := missing("voice"):
        log.warning("Voice needs its extra. Install it with: %s", command)
        raise SymbioteError("Voice is not installed. `symbiote doctor` tells the owner how to add it.")
