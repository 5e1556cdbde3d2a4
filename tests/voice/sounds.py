"""Audio for tests, and a loopback stand-in for the speech service."""

import asyncio
import io
import json
import re
import subprocess
import threading

import av
import numpy as np
from aiohttp import web


def encode(frames, container="ogg", codec="libopus", rate=48_000):
    output = io.BytesIO()
    with av.open(output, "w", format=container) as target:
        stream = target.add_stream(codec, rate=rate, layout="mono")
        for frame in [*frames, None]:
            target.mux(stream.encode(frame))
    return output.getvalue()


def tone(seconds, loudness=8000):
    samples = (loudness * np.sin(np.arange(8000 * seconds) / 3)).astype(np.int16)
    frame = av.AudioFrame.from_ndarray(samples[None], "s16", "mono")
    frame.sample_rate = 8000
    return [frame]


def spoken(text):
    wav = subprocess.run(["espeak-ng", "-v", "en-us", "-s", "140", "--stdout", text], capture_output=True, check=True)
    with av.open(io.BytesIO(wav.stdout)) as source:
        return encode(source.decode(audio=0))


def describe(audio):
    with av.open(io.BytesIO(audio)) as source:
        stream = source.streams.audio[0]
        return (
            source.format.name,
            stream.codec.canonical_name,
            stream.channels,
            stream.rate,
            round(source.duration / 1e6),
        )


class SpeechService:
    """Answers each request with `audio`; with None, it never answers. It names each word but `skips`."""

    def __init__(self):
        self.requests = []
        self.skips = ()
        self.audio = encode(tone(2), "mp3", "libmp3lame", 24_000)

    def __enter__(self):
        self.loop = asyncio.new_event_loop()
        app = web.Application()
        app.router.add_get("/speak", self.serve)
        self.runner = web.AppRunner(app, shutdown_timeout=0.01)
        self.thread = threading.Thread(target=self.loop.run_forever, daemon=True)
        self.thread.start()
        self.run(self.runner.setup())
        self.run(web.TCPSite(self.runner, "127.0.0.1", 0).start())
        self.url = f"ws://127.0.0.1:{self.runner.addresses[0][1]}/speak"
        return self

    def __exit__(self, *_):
        self.run(self.runner.cleanup())
        self.loop.call_soon_threadsafe(self.loop.stop)
        self.thread.join()
        self.loop.close()

    def run(self, work):
        asyncio.run_coroutine_threadsafe(work, self.loop).result()

    async def serve(self, request):
        socket = web.WebSocketResponse()
        await socket.prepare(request)
        async for message in socket:
            if "Path:ssml" in message.data and self.audio is not None:
                self.requests.append(message.data)
                for word in re.search(r"(?s)<prosody[^>]*>(.*)</prosody>", message.data)[1].split():
                    if word not in self.skips:
                        mark = {"Type": "WordBoundary", "Data": {"Offset": 0, "Duration": 1, "text": {"Text": word}}}
                        await socket.send_str("Path:audio.metadata\r\n\r\n" + json.dumps({"Metadata": [mark]}))
                header = b"X-RequestId:1\r\nContent-Type:audio/mpeg\r\nPath:audio\r\n"
                await socket.send_bytes(len(header).to_bytes(2, "big") + header + self.audio)
                await socket.send_str("Path:turn.end\r\n\r\n{}")
        return socket
