"""The process behind `Transcriber`: a length and that much audio come in, and a line of JSON goes out."""

import io
import json
import os
import sys
from contextlib import suppress
from functools import cache, partial

import av
import numpy as np
from faster_whisper import WhisperModel  # type: ignore[import-untyped]
from numpy.typing import NDArray

from symbiote.core.errors import Invalid, SymbioteError

RATE = 16_000
MOST_MINUTES = 10
FORMATS = "ogg,mp3,wav,mov,matroska,flac,aac,amr"
"""No playlists, which would make the decoder open the files and addresses that they name."""


def decode(audio: bytes) -> NDArray[np.float32]:
    """Counts as it goes, since a header can lie and a small file can hold hours."""
    resampler, sound = av.AudioResampler("flt", "mono", RATE), bytearray()
    options = {"format_whitelist": FORMATS}
    try:
        with av.open(io.BytesIO(audio), "r", container_options=options, metadata_errors="ignore") as source:
            for frame in source.decode(audio=0):
                for piece in resampler.resample(frame):
                    sound += piece.to_ndarray().tobytes()
                if len(sound) > MOST_MINUTES * 60 * RATE * 4:
                    raise Invalid(f"The audio is too long: the limit is {MOST_MINUTES} minutes.")
    except (av.FFmpegError, IndexError, OSError, ValueError) as error:
        raise Invalid("The audio could not be decoded.") from error
    return np.frombuffer(sound, np.float32)


@cache
def load(model: str) -> WhisperModel:
    whisper = partial(WhisperModel, os.path.expanduser(model), device="cpu", compute_type="int8")
    with suppress(Exception):  # It is not on disk, or only in part.
        return whisper(local_files_only=True)
    try:
        return whisper()
    except Exception as error:
        raise SymbioteError("The speech recognition model (voice.model) could not be loaded.") from error


def transcribe(audio: bytes, model: str, language: str) -> str:
    sound, text = decode(audio), ""
    if np.abs(sound).max(initial=0) > 1e-4:
        # Without the filter, Whisper invents words for noise.
        segments, _ = load(model).transcribe(sound, language=language or None, vad_filter=True)
        text = "".join(segment.text for segment in segments).strip()
    if not text:
        raise Invalid("No speech could be heard in the audio.")
    return text


def main() -> None:
    model, language = sys.argv[1:]
    while length := sys.stdin.buffer.readline():
        audio = sys.stdin.buffer.read(int(length))
        try:
            answer = {"text": transcribe(audio, model, language)}
        except SymbioteError as error:
            answer = {"error": str(error), "detail": str(error.__cause__ or "")}
        except Exception as error:
            answer = {"error": "The audio could not be transcribed.", "detail": repr(error)}
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
