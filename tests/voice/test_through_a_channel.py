import pytest

from symbiote.testing import call
from tests.channels.discord_driver import DiscordDriver
from tests.running import eventually
from tests.voice.sounds import describe, spoken


@pytest.mark.download
@pytest.mark.needs("espeak-ng")
def test_a_spoken_note_reaches_the_model_and_gets_one_back(daemon, model, service, whisper):
    model.on("weather", "It is **sunny**.")
    with DiscordDriver(daemon.configure(voice={"model": whisper, "speechUrl": service.url})) as discord:
        daemon.start()
        discord.wait_connected()
        discord.say("owner", "", file=("note.ogg", "audio/ogg", spoken("Good morning. What is the weather like?")))
        [(mime, audio)] = eventually(lambda: discord.files("owner"), 60)
    assert model.saw("morning") and ">It is sunny.<" in service.requests[0]
    assert mime == "audio/ogg" and describe(audio) == ("ogg", "opus", 1, 48_000, 2)


def test_tts_sends_its_note_to_the_chat(daemon, model, service):
    model.on("aloud", call("tts", text="Guten Morgen zusammen"), "Done.")
    service.skips = ["Morgen"]
    with DiscordDriver(daemon.configure(voice={"speechUrl": service.url})) as discord:
        daemon.start()
        discord.wait_connected()
        discord.say("owner", "aloud")
        eventually(lambda: "Done." in discord.texts("owner"))
        assert "Guten Morgen zusammen" in discord.texts("owner")
        [(_, audio)] = eventually(lambda: discord.files("owner"))
    assert [audio] == [path.read_bytes() for path in daemon.workspace.glob("voice/*.ogg")]
