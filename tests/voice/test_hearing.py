import asyncio
import os
import subprocess
import sys
from contextlib import asynccontextmanager

import pytest

from symbiote.config.languages import CODES
from symbiote.config.proxy import Proxies
from symbiote.config.settings import VoiceSettings
from symbiote.core.errors import SymbioteError
from symbiote.voice.speech import Speech
from symbiote.voice.transcriber import Transcriber
from tests.running import unused_port
from tests.voice.sounds import encode, spoken, tone


@asynccontextmanager
async def listening(settings):
    speech = Speech(settings, Proxies({}))
    try:
        yield speech
    finally:
        await speech.close()


@pytest.fixture
def no_model(tmp_path):
    return VoiceSettings(model=str(tmp_path))


async def test_each_failure_has_a_short_cause_and_the_log_has_the_path(no_model, caplog):
    cases = {
        b"": "could not be decoded",
        b"OggS and then nothing of the kind": "could not be decoded",
        b"ffconcat version 1.0\nfile other.ogg\n": "could not be decoded",
        encode(tone(1, loudness=0)): "No speech",
        encode(tone(601, loudness=0), "flac", "flac", 8000): "10 minutes",
        encode(tone(1)): "could not be loaded",
    }
    async with listening(no_model) as speech:
        for audio, cause in cases.items():
            with pytest.raises(SymbioteError, match=cause) as caught:
                await speech.transcribe(audio)
            assert no_model.model not in str(caught.value)
    assert no_model.model in caplog.text


async def test_an_idle_worker_is_released_and_a_new_one_follows(no_model):
    transcriber = Transcriber(no_model, Proxies({}), idle_seconds=0.05)
    for _ in range(2):
        with pytest.raises(SymbioteError, match="decoded"):
            await transcriber.transcribe(b"noise")
        assert await asyncio.wait_for(transcriber._worker.wait(), 20)
    await transcriber.close()


async def test_the_time_limit_ends_the_work(no_model):
    with pytest.raises(SymbioteError, match="too long"):
        await Transcriber(no_model, Proxies({}), seconds=0.05).transcribe(bytes(1 << 20))


def test_the_worker_ends_when_the_daemons_pipe_closes(no_model):
    command = [sys.executable, "-m", "symbiote.voice.worker", no_model.model, ""]
    assert subprocess.run(command, input=b"100\nhalf a note", timeout=60).returncode == 0


@pytest.mark.download
@pytest.mark.needs("espeak-ng")
async def test_real_whisper_hears_words_and_invents_none(whisper):
    async with listening(VoiceSettings(model=whisper)) as speech:
        assert "morning" in (await speech.transcribe(spoken("Good morning. What is the weather like today?"))).lower()
        with pytest.raises(SymbioteError, match="No speech"):
            await speech.transcribe(encode(tone(2)))


def test_a_language_is_taken_however_written_or_refused_at_once():
    from faster_whisper.tokenizer import _LANGUAGE_CODES

    assert set(_LANGUAGE_CODES) == CODES
    forms = {"de-DE": "de", "de_DE.UTF-8": "de", " DE": "de", "German": "de", "nb-NO": "no", "auto": None, "": None}
    assert {typed: VoiceSettings(language=typed).language for typed in forms} == forms
    with pytest.raises(ValueError, match=r"(?s)language.*xx-YY"):
        VoiceSettings(language="xx-YY")


def test_a_cached_model_is_loaded_without_asking_the_hub(tmp_path):
    """The model is empty, so the loader is replaced by one that shows which folder it got."""
    cached = tmp_path / "models--Systran--faster-whisper-tiny"
    snapshot = cached / "snapshots" / ("a" * 40)
    snapshot.mkdir(parents=True)
    (cached / "refs").mkdir()
    (cached / "refs" / "main").write_text(snapshot.name, encoding="utf-8")
    script = (
        "import ctranslate2.models, sys; from symbiote.voice.worker import load\n"
        "ctranslate2.models.Whisper = lambda path, **_: sys.exit(print(path))\n"
        "sys.addaudithook(lambda event, _: event == 'socket.connect' and sys.exit('connected'))\n"
        "load('tiny')"
    )
    env = os.environ | {"HF_HUB_CACHE": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{unused_port()}"}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True, check=False)
    assert done.stdout.strip() == str(snapshot), done.stderr
