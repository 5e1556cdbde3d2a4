"""Keeps Whisper in a process of its own, since only an exit gives a model's memory back."""

import asyncio
import json
import logging
from asyncio.subprocess import PIPE, Process
from contextlib import AsyncExitStack

from symbiote.config.proxy import Proxies
from symbiote.config.settings import VoiceSettings
from symbiote.core.errors import SymbioteError
from symbiote.security.children import MODEL_HUB, child_process, clean_environment, python_module

log = logging.getLogger(__name__)


class Transcriber:
    def __init__(
        self, settings: VoiceSettings, proxies: Proxies, seconds: float = 900, idle_seconds: float = 300
    ) -> None:
        self.settings, self._proxies = settings, proxies
        self._seconds = seconds
        self._idle_seconds = idle_seconds
        self._turn = asyncio.Lock()
        self._worker: Process | None = None
        self._command: list[str] = []
        self._running = AsyncExitStack()
        self._idle: asyncio.Task[None] | None = None

    async def transcribe(self, audio: bytes) -> str:
        async with self._turn:
            if self._idle:
                self._idle.cancel()
            try:
                async with asyncio.timeout(self._seconds):
                    answer = await self._ask(audio)
            except BaseException as error:
                # Even after a cancellation, or the next note would get this one's answer.
                await self._release()
                if isinstance(error, TimeoutError):
                    raise SymbioteError("The audio took too long to transcribe.") from None
                if isinstance(error, OSError | ValueError):
                    log.warning("The transcribing process ended, perhaps for lack of memory: %r", error)
                    raise SymbioteError("Transcription stopped unexpectedly.") from None
                raise
            self._idle = asyncio.create_task(self._release_when_idle())
        if answer.get("detail"):
            log.warning("%s %s", answer["error"], answer["detail"])
        if "error" in answer:
            raise SymbioteError(answer["error"])
        return answer["text"]

    async def close(self) -> None:
        if self._idle:
            self._idle.cancel()
        await self._release()

    async def _ask(self, audio: bytes) -> dict[str, str]:
        command = python_module("symbiote.voice.worker", self.settings.model, self.settings.language or "")
        if not self._worker or self._worker.returncode is not None or command != self._command:
            await self._release()
            self._command = command
            env = clean_environment(*MODEL_HUB, proxies=self._proxies)  # It downloads the model.
            self._worker = await self._running.enter_async_context(
                child_process(command, env=env, stdin=PIPE, stdout=PIPE, limit=1 << 22)
            )
        requests, answers = self._worker.stdin, self._worker.stdout
        assert requests and answers
        requests.write(b"%d\n" % len(audio) + audio)
        await requests.drain()
        answer: dict[str, str] = json.loads(await answers.readline())
        return answer

    async def _release_when_idle(self) -> None:
        await asyncio.sleep(self._idle_seconds)
        await self._release()

    async def _release(self) -> None:
        self._worker = None
        await self._running.pop_all().aclose()
