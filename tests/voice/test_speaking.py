import re

import pytest

from symbiote.channels.supervisor import Supervised
from symbiote.config.proxy import Proxies
from symbiote.config.settings import VoiceSettings
from symbiote.core.channels import Outgoing
from symbiote.core.errors import SymbioteError
from symbiote.core.people import Chat
from symbiote.testing import call
from symbiote.voice.speech import Speech
from tests.running import unused_port
from tests.voice.sounds import describe


def speech(url, **options):
    return Speech(VoiceSettings.model_validate({"speechUrl": url}), Proxies({}), **options)


async def test_markdown_is_spoken_as_words_in_a_voice_note(service):
    text = "# Today\n- **Buy** [tea](https://example.org/t)\n- `a<b` & </prosody>"
    note = await speech(service.url).speak(text, "fable", 1.25)
    assert describe(note.data) == ("ogg", "opus", 1, 48_000, 2)
    assert note.voice and round(note.seconds) == 2
    [request] = service.requests
    assert ">Today.\nBuy tea.\na&lt;b &amp; &lt;/prosody&gt;<" in request
    assert "SoniaNeural" in request and "rate='+25%'" in request


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["---"], "no words"),
        (["ᏣᎳᎩ"], "No voice"),
        (["a" * 5001], "too long"),
        (["Hi", "bob"], "nova"),
        (["Hi", None, 9], "speed"),
    ],
)
async def test_bad_requests_never_leave(service, arguments, cause):
    with pytest.raises(SymbioteError, match=cause):
        await speech(service.url).speak(*arguments)
    assert not service.requests


@pytest.mark.parametrize(
    ("text", "voice", "incomplete"),
    [
        ("It is **sunny** today, Zoë.", "Jenny", False),
        ("Morgen wird es in Berlin warm, also was nun?", "AvaMultilingual", False),
        ("Here is what you should say to them. Ich komme heute leider etwas zu kurz.", "AvaMultilingual", False),
        ("Завтра будет тепло.", "AvaMultilingual", False),
        ("明日はコーヒーを飲みます。", "Nanami", False),
        ("明天会下雨。", "Xiaoxiao", False),
        ("Thank you is 谢谢 or спасибо.", "AvaMultilingual", False),
        ("They call the language ᏣᎳᎩ.", "AvaMultilingual", True),
        ("The word skipped is gone.", "Jenny", True),
        ("See [this](https://example.org).", "Jenny", True),
        ("Try `ls` now.", "Jenny", True),
        ("|one|two|\n|-|-|\n|1|2|", "Jenny", True),
        ("7. Buy milk", "Jenny", True),
    ],
)
async def test_the_voice_fits_the_language_and_what_it_leaves_out_is_known(service, text, voice, incomplete):
    service.skips = ["skipped"]
    note = await speech(service.url).speak(text)
    assert f"{voice}Neural" in service.requests[0] and note.incomplete == incomplete


async def test_a_reply_keeps_its_text_unless_all_was_spoken(service):
    class Chats:
        async def send(self, message):
            return message.text, len(message.files)

    channel, service.skips = Supervised("chat", Chats(), speech(service.url)), ["Tag."]
    for text, written in ("Guten Abend.", ""), ("Guten Tag.", "Guten Tag."):
        assert await channel.send(Outgoing(id=text, chat=Chat("chat", "1"), text=text, spoken=True)) == (written, 1)


async def test_a_failing_service_is_a_short_error(service):
    with pytest.raises(SymbioteError, match="could not be reached"):
        await speech(f"ws://127.0.0.1:{unused_port()}").speak("Hello")
    service.audio = b"not audio"
    with pytest.raises(SymbioteError, match="no usable audio"):
        await speech(service.url).speak("Hello")
    service.audio = None
    with pytest.raises(SymbioteError, match="in time"):
        await speech(service.url, speaking_seconds=0.2).speak("Hello")


def test_tts_saves_a_note_in_the_workspace(daemon, model, service):
    model.on("aloud", call("tts", text="Good morning", voice="onyx"), call("tts", text="---"), "Done.")
    assert daemon.configure(voice={"speechUrl": service.url}).start().say("aloud") == "Done."
    saved, refused = model.results()
    assert describe((daemon.workspace / re.search(r"voice/\w+\.ogg", saved)[0]).read_bytes())[:2] == ("ogg", "opus")
    assert "ChristopherNeural" in service.requests[0] and "no words" in refused


def test_without_the_extra_tts_says_how_to_install_it(daemon, model, service, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.modules['edge_tts'] = None\n", encoding="utf-8")
    daemon.env["PYTHONPATH"] = str(tmp_path)
    model.on("aloud", call("tts", text="Hello"), "Cannot.")
    daemon.configure(voice={"speechUrl": service.url}).start().say("aloud")
    tools = {tool["name"]: tool for tool in daemon.http.get("tools").json()["tools"]}
    assert tools["read"]["available"] and not tools["tts"]["available"]
    command = tools["tts"]["install"]
    assert re.search(r"-e .+\[voice\]|\[voice\] @ \S+://", command) and command in model.results()[0]
